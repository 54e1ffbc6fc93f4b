package secondary

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/schema"
)

const (
	pageSize = 1000
	// pagesPerPass, for each shard, bounds what a crash loses and how long other sources wait.
	pagesPerPass = 25
)

var errSourceChanged = errors.New("the source was replaced, or lost a shard, while it was read")

// unmappedTable reads every path as it is in _source.
var unmappedTable = schema.Parse("", "", `{"any": {"mappings": {"dynamic": false}}}`)

// pass takes one source from its checkpoints towards a snapshot of it.
type pass struct {
	*Manager
	index    string
	source   *source // a copy, which the pass advances
	snapshot *cluster.Snapshot
	decoder  *schema.Decoder
	// feeds, derivers and pairs of the decoder's cells run parallel.
	feeds    []*feed
	derivers []deriver
}

// advance runs a pass if the source has changed, and reports whether more is left.
func (m *Manager) advance(ctx context.Context, c *registry, index string, state catalog.IndexState) (behind bool, err error) {
	src := c.Sources[index]
	if src.History != state.History || src.hasReached(state.Committed) {
		return false, nil
	}
	p, err := m.newPass(c, index)
	if err != nil {
		return false, err
	}
	if err := p.start(ctx); err != nil {
		return false, err
	}
	if p.snapshot, err = m.cluster.OpenSnapshot(ctx, index); err != nil {
		return false, err
	}
	defer p.snapshot.Close(ctx)
	if err := p.awaitCopies(ctx, state); err != nil {
		return false, err
	}
	for shard, end := range state.Committed {
		reached, err := p.followShard(ctx, shard, end)
		if err != nil {
			return false, err
		}
		behind = behind || !reached
	}
	err = p.publish(ctx, !behind)
	return behind && err == nil, err
}

func (s *source) hasReached(ends []int64) bool {
	for _, f := range s.feeds() {
		for shard, end := range ends {
			if !f.Ready || f.Checkpoints[shard] < end {
				return false
			}
		}
	}
	return true
}

func (f *feed) clone() *feed {
	copied := *f
	copied.Checkpoints = slices.Clone(f.Checkpoints)
	return &copied
}

func (m *Manager) newPass(c *registry, index string) (*pass, error) {
	src, byStore := c.Sources[index], c.byStore()
	p := &pass{Manager: m, index: index, source: &source{
		History: src.History, Records: src.Records.clone(), Entries: map[string]*feed{}, Unswept: slices.Clone(src.Unswept),
	}}
	var fields []string
	for store, f := range src.Entries {
		derive, err := newDeriver(byStore[store].Spec)
		if err != nil {
			return nil, err
		}
		p.source.Entries[store] = f.clone()
		p.feeds, p.derivers, fields = append(p.feeds, p.source.Entries[store]), append(p.derivers, derive), append(fields, byStore[store].fields()...)
	}
	p.decoder = unmappedTable.NewDecoder(fields)
	return p, nil
}

// start marks new feeds, and makes the committed operations searchable.
func (p *pass) start(ctx context.Context) error {
	var markers bulk
	for _, f := range p.feeds {
		if !f.Ready && slices.Max(f.Checkpoints) < 0 {
			markers.mark(f)
		}
	}
	if markers.Len() > 0 {
		if err := p.checkFollowable(ctx, p.index, len(p.source.Unswept)); err != nil {
			return err
		}
	}
	if err := p.send(ctx, &markers); err != nil {
		return err
	}
	return p.cluster.Refresh(ctx, p.index)
}

// awaitCopies returns once every copy shows all that the snapshot may. An update
// beyond the committed numbers hides the older version from this pass, which no
// query may then still see.
func (p *pass) awaitCopies(ctx context.Context, before catalog.IndexState) error {
	// With an asynchronous translog, committing can take half a minute.
	const patience, firstPause, longestPause = time.Minute, 10 * time.Millisecond, time.Second
	var heads []int64
	for pause, started := firstPause, time.Now(); time.Since(started) < patience; pause = min(2*pause, longestPause) {
		states, err := catalog.States(ctx, p.cluster, p.index)
		if err != nil {
			return err
		}
		now := states[p.index]
		if now.History != before.History || p.snapshot.Shards != len(now.Heads) {
			return errSourceChanged
		}
		if heads == nil {
			heads = now.Heads
		}
		if slices.Equal(heads, before.Committed) {
			return nil
		}
		if slices.EqualFunc(now.Committed, heads, func(committed, head int64) bool { return committed >= head }) {
			return p.cluster.Refresh(ctx, p.index)
		}
		cluster.Sleep(ctx, pause)
		if err := p.keepLease(ctx); err != nil {
			return err
		}
	}
	return errors.New("the replicas of " + p.index + " do not catch up with its primaries")
}

func (p *pass) shard(number int) changefeed.Shard {
	return changefeed.Shard{Cluster: p.cluster, Index: p.index, Number: number, In: p.snapshot}
}

var errEnoughForNow = errors.New("the pass has read its share of a shard")

func (p *pass) followShard(ctx context.Context, shard int, end int64) (reached bool, err error) {
	feeds, from := p.source.feeds(), end
	for _, f := range feeds {
		from = min(from, f.Checkpoints[shard])
	}
	pages := 0
	err = p.shard(shard).Changes(ctx, from, end, changefeed.Reading{Source: p.decoder.SourcePaths()}, func(hits []gjson.Result, through int64) error {
		if err := p.apply(ctx, shard, through, p.changesOf(shard, hits)); err != nil {
			return err
		}
		for _, f := range feeds {
			f.Checkpoints[shard] = max(f.Checkpoints[shard], through)
		}
		pages++
		if pages >= pagesPerPass && through < end {
			return errEnoughForNow
		}
		return nil
	})
	if errors.Is(err, errEnoughForNow) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if p.source.Unswept[shard] {
		err = p.sweep(ctx, shard, end)
		p.source.Unswept[shard] = false
	}
	return true, err
}

func (p *pass) publish(ctx context.Context, caughtUp bool) error {
	for _, f := range p.source.feeds() {
		if err := p.cluster.Refresh(ctx, f.Store); err != nil {
			return err
		}
		f.Ready = f.Ready || caughtUp
	}
	return p.updateAsLeader(ctx, func(c *registry) {
		stored := c.Sources[p.index]
		if stored == nil || stored.Records.ID != p.source.Records.ID {
			return
		}
		stored.Records, stored.Unswept = p.source.Records, p.source.Unswept
		for store, f := range stored.Entries {
			if advanced := p.source.Entries[store]; advanced != nil && advanced.ID == f.ID {
				stored.Entries[store] = advanced
			}
		}
	})
}

// throttle pauses after work on some documents.
func (m *Manager) throttle(ctx context.Context, documents int) error {
	if m.DocumentsPerSecond > 0 && !cluster.Sleep(ctx, time.Duration(documents)*time.Second/time.Duration(m.DocumentsPerSecond)) {
		return context.Cause(ctx)
	}
	return m.keepLease(ctx)
}

// checkFollowable refuses an index whose replicas a refresh does not bring up to date.
func (m *Manager) checkFollowable(ctx context.Context, index string, shards int) error {
	reply, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(index, "_settings")})
	settings := gjson.Get(reply, "*.settings.index")
	switch {
	case err != nil:
		return err
	case settings.Get("replication.type").Str == "SEGMENT":
		return fmt.Errorf("%s uses segment replication, whose replicas may be behind the entries", index)
	case settings.Get("number_of_shards").Int() != int64(shards):
		return fmt.Errorf("some shards of %s are not available", index)
	}
	return nil
}
