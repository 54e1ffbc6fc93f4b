package cluster

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
)

const (
	snapshotKeepAlive    = "2m"
	snapshotCloseTimeout = 10 * time.Second
)

// Snapshot is a point in time of some indices. It must be closed.
type Snapshot struct {
	cluster *Cluster
	id      string
	lent    bool // by Pin, so not the borrower's to close
	// Shards is the number of shards in it.
	Shards int
}

// OpenSnapshot opens a point in time.
func (c *Cluster) OpenSnapshot(ctx context.Context, indices string) (*Snapshot, error) {
	if snapshot := c.pinned(ctx, indices); snapshot != nil {
		return snapshot, nil
	}
	if isRemote(indices) {
		return c.openRemoteSnapshot(ctx, indices)
	}
	return c.openSnapshot(ctx, indices)
}

func (c *Cluster) openSnapshot(ctx context.Context, indices string) (*Snapshot, error) {
	ctx, done := withGrace(ctx)
	defer done()
	if c.isElasticsearch.Load() {
		return c.openElasticSnapshot(ctx, indices)
	}
	reply, err := c.Do(ctx, Request{
		Method: http.MethodPost, Path: Path(indices, "_search", "point_in_time"),
		Query: url.Values{"keep_alive": {snapshotKeepAlive}, "allow_partial_pit_creation": {"false"}},
	})
	if err != nil {
		return nil, err
	}
	return &Snapshot{cluster: c, id: gjson.Get(reply, "pit_id").Str, Shards: int(gjson.Get(reply, "_shards.total").Int())}, nil
}

// withGrace is for a request that opens a handle. Cancelled in mid-flight, it would
// leave one that nobody knows, so its context outlives ctx for a while.
func withGrace(ctx context.Context) (context.Context, func()) {
	graced, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(snapshotCloseTimeout, func() { cancel(context.Cause(ctx)) }) })
	return graced, func() {
		stop()
		cancel(nil)
	}
}

// Close frees the snapshot, even if ctx was cancelled.
func (s *Snapshot) Close(ctx context.Context) {
	if s.lent {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), snapshotCloseTimeout)
	defer cancel()
	// If this fails, the handle expires by itself.
	if s.cluster.isElasticsearch.Load() {
		s.closeElastic(ctx)
		return
	}
	_, _ = s.cluster.Do(ctx, Request{
		Method: http.MethodDelete, Path: Path("_search", "point_in_time"), Body: dsl.Object{"pit_id": []string{s.id}},
	})
}

type pinKey struct {
	cluster *Cluster
	indices string
}

// Pin returns a context in which every search and snapshot of the indices that s
// was opened on is s. The caller still closes it.
func (s *Snapshot) Pin(ctx context.Context, indices string) context.Context {
	lent := *s
	lent.lent = true
	return context.WithValue(ctx, pinKey{s.cluster, indices}, &lent)
}

func (c *Cluster) pinned(ctx context.Context, indices string) *Snapshot {
	snapshot, _ := ctx.Value(pinKey{c, indices}).(*Snapshot)
	return snapshot
}

// IsPinned reports whether ctx's searches of indices read a snapshot that is open already.
func (c *Cluster) IsPinned(ctx context.Context, indices string) bool {
	return c.pinned(ctx, indices) != nil
}
