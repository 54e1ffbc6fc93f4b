package cluster

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/schema"
)

const (
	snapshotKeepAlive    = "2m"
	snapshotCloseTimeout = 10 * time.Second
)

// Snapshot is a point in time of some indices. It must be closed.
type Snapshot struct {
	cluster *Cluster
	id      string
	// isLent is set for the snapshot of a table's view, which is not the borrower's to close.
	isLent  bool
	closing sync.Once
	release func() // gives its contexts back
	// Shards is the number of shards in it.
	Shards int
}

// OpenSnapshot opens a point in time of a table, or lends the one that it views.
func (c *Cluster) OpenSnapshot(ctx context.Context, t *schema.Table) (snapshot *Snapshot, err error) {
	switch {
	case t.View.Snapshot != "":
		snapshot = &Snapshot{cluster: c, id: t.View.Snapshot, isLent: true, Shards: t.View.SnapshotShards}
	case IsRemote(t.Pattern):
		return c.openRemoteSnapshot(ctx, t)
	default:
		if snapshot, err = c.openSnapshot(ctx, t); err != nil {
			return nil, err
		}
	}
	if t.View.OfShards > 1 {
		snapshot.Shards = 1 // a slice cannot be cut further
	} else if t.Extent == schema.Filtered {
		snapshot.Shards = max(t.Shards(), 1)
	}
	return snapshot, nil
}

// Pin returns a table, of the indices that s was opened on, whose searches all read s.
func (s *Snapshot) Pin(t *schema.Table) *schema.Table {
	return t.Viewing(func(v *schema.View) {
		if !s.isLent { // its shards and copies were chosen when it opened
			*v = schema.View{Snapshot: s.id, SnapshotShards: s.Shards}
		}
	})
}

// MayCloseSnapshots reports whether the caller may close a point in time, without which none is opened.
func (c *Cluster) MayCloseSnapshots(ctx context.Context) bool {
	return c.mayClose(ctx, c.closingSnapshot(noHandle))
}

func (c *Cluster) openSnapshot(ctx context.Context, t *schema.Table) (s *Snapshot, err error) {
	if !c.MayCloseSnapshots(ctx) {
		return nil, errMayNotClose
	}
	release, err := c.handles.open(ctx, t.Pattern, func() (int, error) {
		if s, err = c.sendOpen(ctx, t); err != nil {
			return 0, err
		}
		return s.Shards, nil
	})
	if err != nil {
		return nil, err
	}
	s.release = release
	return s, nil
}

func (c *Cluster) sendOpen(ctx context.Context, t *schema.Table) (*Snapshot, error) {
	ctx, done := withGrace(ctx)
	defer done()
	if c.isElasticsearch.Load() {
		return c.openElasticSnapshot(ctx, t.Pattern, placement(t.View))
	}
	query := placement(t.View)
	query.Set("keep_alive", snapshotKeepAlive)
	query.Set("allow_partial_pit_creation", "false")
	reply, err := c.Do(ctx, Request{
		Method: http.MethodPost, Path: Path(t.Pattern, "_search", "point_in_time"), Query: query,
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

// Close frees the snapshot, even if ctx was cancelled. It does not wait for a distant cluster.
func (s *Snapshot) Close(ctx context.Context) {
	if s.isLent {
		return
	}
	s.closing.Do(func() {
		closed := make(chan struct{})
		s.cluster.handles.closes.Go(func() {
			defer close(closed)
			s.cluster.close(ctx, s.cluster.closingSnapshot(s.id), s.release)
		})
		if !s.cluster.IsDistant() {
			<-closed
		}
	})
}

// AwaitCloses returns when the snapshots that are being closed are.
func (c *Cluster) AwaitCloses() {
	c.handles.closes.Wait()
}
