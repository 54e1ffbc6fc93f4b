package cluster

import (
	"context"
	"net/http"
	"net/url"
	"pplproxy/internal/dsl"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	snapshotKeepAlive    = "2m"
	snapshotCloseTimeout = 10 * time.Second
)

// Snapshot is a point in time of some indices. It must be closed.
type Snapshot struct {
	cluster *Cluster
	id      string
	lent    bool       // by Pin, so not the borrower's to close
	slice   dsl.Object // set by Slice
	closing sync.Once
	release func() // gives its contexts back
	// Shards is the number of shards in it.
	Shards int
}

// OpenSnapshot opens a point in time.
func (c *Cluster) OpenSnapshot(ctx context.Context, indices string) (*Snapshot, error) {
	if snapshot := c.pinned(ctx, indices); snapshot != nil {
		return snapshot, nil
	}
	if IsRemote(indices) {
		return c.openRemoteSnapshot(ctx, indices)
	}
	return c.openSnapshot(ctx, indices)
}

// MayCloseSnapshots reports whether the caller may close a point in time, without which none is opened.
func (c *Cluster) MayCloseSnapshots(ctx context.Context) bool {
	return c.mayClose(ctx, c.closingSnapshot(noHandle))
}

func (c *Cluster) openSnapshot(ctx context.Context, indices string) (s *Snapshot, err error) {
	if !c.MayCloseSnapshots(ctx) {
		return nil, &Error{Status: http.StatusForbidden, Type: "security_exception", Reason: "no point in time is opened for a user who may not delete it"}
	}
	release, err := c.handles.open(ctx, indices, func() (int, error) {
		if s, err = c.sendOpen(ctx, indices); err != nil {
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

func (c *Cluster) sendOpen(ctx context.Context, indices string) (*Snapshot, error) {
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

// Close frees the snapshot, even if ctx was cancelled. It does not wait for a distant cluster.
func (s *Snapshot) Close(ctx context.Context) {
	if s.lent {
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

// Slice returns one of so many parts of the snapshot, which cannot be cut further. It needs no closing.
func (s *Snapshot) Slice(number, of int) *Snapshot {
	return &Snapshot{cluster: s.cluster, id: s.id, lent: true, slice: dsl.Object{"id": number, "max": of}, Shards: 1}
}

type pinKey struct {
	cluster *Cluster
	indices string
}

// Pin returns a context in which every search and snapshot of the indices that s
// was opened on is s. The caller still closes it.
func (s *Snapshot) Pin(ctx context.Context, indices string) context.Context {
	return context.WithValue(ctx, pinKey{s.cluster, indices}, &Snapshot{cluster: s.cluster, id: s.id, lent: true, slice: s.slice, Shards: s.Shards})
}

func (c *Cluster) pinned(ctx context.Context, indices string) *Snapshot {
	if ctx.Value(pinKey{}) != nil {
		return nil
	}
	snapshot, _ := ctx.Value(pinKey{c, indices}).(*Snapshot)
	return snapshot
}

// Unpinned returns a context whose searches read the indices as they are now.
func Unpinned(ctx context.Context) context.Context { return context.WithValue(ctx, pinKey{}, true) }

// IsPinned reports whether ctx's searches of indices read a snapshot that is open already.
func (c *Cluster) IsPinned(ctx context.Context, indices string) bool {
	return c.pinned(ctx, indices) != nil
}
