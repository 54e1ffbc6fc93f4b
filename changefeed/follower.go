// Package changefeed reads what is written to an index, by its shards' sequence numbers.
//
// A Cursor follows what becomes visible, and needs only the right to search.
//
// A Follower keeps a Target in step with an index, deletes included. Three rules make that
// exact, however long a proxy pauses and whenever a node crashes:
//
//   - Only committed documents are applied. No crash undoes those.
//   - That a document is absent is believed only once all that the read could see is committed
//     under the same primary term. A crash may undo the write that hid it.
//   - A checkpoint is stored only by the holder of its lease, in the write that checks the lease.
//
// Time decides only when a lease changes hands. Start reading at follower.go, then catch_up.go.
package changefeed

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"pplproxy/cluster"
)

// Document is what the proxies that share some work keep together. cluster.Document is one.
type Document[D any] interface {
	Read(ctx context.Context) (*D, error)
	Update(ctx context.Context, change func(*D) error) (*D, error)
}

// Follower is one proxy's part in following some indices. The work is cut into named
// units, and each is leased to one proxy. It is safe for concurrent use.
type Follower[D any] struct {
	id       string
	document Document[D]
	leasesOf func(*D) *Leases
	// patience is how long another proxy may be silent before its units are taken.
	patience time.Duration
	limiter  *rate.Limiter
	wake     chan struct{}

	mutex sync.Mutex
	// isMember is set while this proxy has reason to show that it is alive.
	isMember bool
	heard    map[string]heard
	peers    int
	// granted is Leases.Granted as last seen, and held the leases of this proxy then.
	granted int64
	held    map[Lease]bool
}

// NewFollower returns a follower whose leases are a part of a document.
func NewFollower[D any](document Document[D], leasesOf func(*D) *Leases, patience time.Duration) *Follower[D] {
	return &Follower[D]{
		id: strings.ToLower(rand.Text()[:12]), document: document, leasesOf: leasesOf, patience: patience,
		limiter: rate.NewLimiter(rate.Inf, 1), wake: make(chan struct{}, 1), heard: map[string]heard{},
	}
}

// ID names this proxy in Leases.
func (f *Follower[D]) ID() string { return f.id }

// Run calls round until ctx ends, and keeps this proxy's leases alive meanwhile.
// A round returns how long to pause before the next. Call Resign afterwards.
func (f *Follower[D]) Run(ctx context.Context, round func(context.Context) time.Duration) {
	const beatsPerLease = 4
	var heart sync.WaitGroup
	defer heart.Wait()
	heart.Go(func() {
		for cluster.Sleep(ctx, f.patience/beatsPerLease) {
			f.beat(ctx)
		}
	})
	for ctx.Err() == nil {
		pause := round(ctx)
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-time.After(pause):
		}
	}
}

// Wake ends the pause before the next round.
func (f *Follower[D]) Wake() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// SetRate limits this proxy to so many documents a second, or lifts the limit with 0. It also holds for those who wait.
func (f *Follower[D]) SetRate(documents float64) {
	if documents <= 0 {
		f.limiter.SetLimit(rate.Inf)
		return
	}
	f.limiter.SetBurst(int(documents/10) + 1)
	f.limiter.SetLimit(rate.Limit(documents))
}

// Throttle waits until so many documents may be written. It saves the work of a proxy that knows its lease is lost.
func (f *Follower[D]) Throttle(ctx context.Context, lease Lease, documents int) error {
	for documents > 0 && f.limiter.Limit() != rate.Inf && f.holds(lease) {
		step := min(documents, f.limiter.Burst())
		if turn := f.limiter.ReserveN(time.Now(), step); turn.OK() { // unless the rate has just changed
			documents -= step
			if !cluster.Sleep(ctx, turn.Delay()) {
				break
			}
		}
	}
	if !f.holds(lease) {
		return ErrLeaseLost
	}
	return context.Cause(ctx)
}
