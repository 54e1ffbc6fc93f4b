package secondary

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/schema"
)

// turnLength bounds what a crash loses, and how long other sources wait for one.
const turnLength = 5 * time.Second

// following is what the leader keeps in memory about one source, while the source has the same feeds.
type following struct {
	feedIDs  []string
	progress *changefeed.Progress
	// readyAt is how far the source had come at the start.
	readyAt []int64
}

func (s *source) feedIDs() (ids []string) {
	for _, f := range s.feeds() {
		ids = append(ids, f.ID)
	}
	slices.Sort(ids)
	return ids
}

// follow starts at the checkpoints of the feed that is furthest behind, and marks the feeds that are new.
func (l *leader) follow(ctx context.Context, index string, src *source, state catalog.IndexState) (*following, error) {
	if known := l.sources[index]; known != nil && slices.Equal(known.feedIDs, src.feedIDs()) {
		return known, nil
	}
	var markers writes
	for _, f := range src.Entries {
		if !f.Ready && slices.Max(f.Checkpoints) < 0 {
			markers.mark(f)
		}
	}
	if len(markers) > 0 {
		if err := l.checkFollowable(ctx, index, len(src.MayHaveDeletes)); err != nil {
			return nil, err
		}
		if err := l.send(ctx, markers); err != nil {
			return nil, err
		}
	}
	checkpoints := map[int]changefeed.Checkpoint{}
	for shard, number := range src.Records.Checkpoints {
		for _, f := range src.Entries {
			number = min(number, f.Checkpoints[shard])
		}
		checkpoints[shard] = changefeed.Checkpoint{Number: number, MayHaveDeletes: src.MayHaveDeletes[shard]}
	}
	l.sources[index] = &following{feedIDs: src.feedIDs(), progress: changefeed.Resume(src.History, checkpoints), readyAt: state.Committed}
	return l.sources[index], nil
}

// catchUp gives one source its turn, and reports whether more is left.
func (l *leader) catchUp(ctx context.Context, c *registry, index string, state catalog.IndexState) (more bool, err error) {
	src := c.Sources[index]
	if src.History != state.History {
		return false, nil
	}
	known, err := l.follow(ctx, index, src, state)
	if err != nil {
		return false, err
	}
	if !known.progress.HasReached(state.Heads) {
		if err := l.checkUnmasked(ctx, &schema.Table{Pattern: index, Indices: []string{index}}); err != nil {
			return false, fmt.Errorf("the service identity must see all: %w", err)
		}
		t, err := l.newTarget(c, index)
		if err != nil {
			return false, err
		}
		more, err = l.follower.CatchUp(ctx, changefeed.Job{
			Lease: l.lease, Target: t, Progress: known.progress, State: state, Deadline: time.Now().Add(turnLength),
			Source: changefeed.Index{Cluster: l.cluster, Name: index, Reading: changefeed.Reading{Source: t.decoder.SourcePaths()}},
		})
		if errors.Is(err, changefeed.ErrSourceChanged) {
			delete(l.sources, index)
		}
		if err != nil {
			return false, err
		}
	}
	return more, l.publish(ctx, index, src, known)
}

// publish stores the checkpoints that have moved, once their entries are searchable.
func (l *leader) publish(ctx context.Context, index string, src *source, known *following) error {
	if !known.advance(src.clone()) {
		return nil
	}
	for _, f := range src.feeds() {
		if err := l.cluster.Refresh(ctx, f.Store); err != nil {
			return err
		}
	}
	_, err := l.update(ctx, func(c *registry) {
		if stored := c.Sources[index]; stored != nil && slices.Equal(stored.feedIDs(), known.feedIDs) {
			known.advance(stored)
		}
	})
	return err
}

// advance brings a source's checkpoints up to the progress, and reports whether that changed it.
func (known *following) advance(src *source) (changed bool) {
	isReady := true
	for shard := range src.MayHaveDeletes {
		reached := known.progress.Checkpoint(shard)
		isReady = isReady && reached.Number >= known.readyAt[shard]
		changed = changed || src.MayHaveDeletes[shard] != reached.MayHaveDeletes
		src.MayHaveDeletes[shard] = reached.MayHaveDeletes
		for _, f := range src.feeds() {
			changed = changed || f.Checkpoints[shard] < reached.Number
			f.Checkpoints[shard] = max(f.Checkpoints[shard], reached.Number)
		}
	}
	for _, f := range src.feeds() {
		changed = changed || (isReady && !f.Ready)
		f.Ready = f.Ready || isReady
	}
	return changed
}

func (s *source) clone() *source {
	copied := &source{
		History: s.History, Records: s.Records.clone(), Entries: maps.Clone(s.Entries), MayHaveDeletes: slices.Clone(s.MayHaveDeletes),
	}
	for store, f := range s.Entries {
		copied.Entries[store] = f.clone()
	}
	return copied
}

func (f *feed) clone() *feed {
	copied := *f
	copied.Checkpoints = slices.Clone(f.Checkpoints)
	return &copied
}

// checkFollowable refuses an index for which entries could give another answer.
func (m *Manager) checkFollowable(ctx context.Context, index string, shards int) error {
	reply, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(index, "_settings")})
	settings := gjson.Get(reply, "*.settings.index")
	switch {
	case err != nil:
		return err
	case settings.Get("replication.type").Str == "SEGMENT":
		return fmt.Errorf("%s uses segment replication, whose replicas may be behind the entries", index)
	case hasSearchPipeline(settings):
		return fmt.Errorf("%s has a default search pipeline, which may show queries other values than are stored", index)
	case settings.Get("number_of_shards").Int() != int64(shards):
		return fmt.Errorf("some shards of %s are not available", index)
	}
	return nil
}

func hasSearchPipeline(settings gjson.Result) bool {
	name := settings.Get("search.default_pipeline").Str
	return name != "" && name != "_none"
}
