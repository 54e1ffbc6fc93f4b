package coordinator

import (
	"sync/atomic"

	"pplproxy/internal/diag"
)

// Pool is the memory that all queries of a process share.
type Pool struct {
	// Budget is the bytes that all operators together may hold.
	Budget int64
	// SpillAfter is the bytes that one operator holds before it spills.
	SpillAfter int64
	// SpillDir is where spill files go; empty for the system's temporary folder.
	SpillDir string

	used, spilled atomic.Int64
}

// Used returns the bytes reserved now.
func (p *Pool) Used() int64 { return p.used.Load() }

// Spilled returns the bytes written to spill files so far.
func (p *Pool) Spilled() int64 { return p.spilled.Load() }

// Reservation is one holder's share of a pool. It is for use by one goroutine.
type Reservation struct {
	pool *Pool
	held int64
}

// Reserve returns an empty reservation, which must be released.
func (p *Pool) Reserve() *Reservation { return &Reservation{pool: p} }

// Grow reserves for a holder that can spill, and reports whether it may go on.
func (r *Reservation) Grow(bytes int64) bool {
	return r.held+bytes <= r.pool.SpillAfter && r.take(bytes)
}

// Need reserves for a holder that cannot spill.
func (r *Reservation) Need(bytes int64) error {
	switch {
	case r.take(bytes):
		return nil
	case r.held+bytes > r.pool.Budget/2:
		return diag.New(diag.LimitExceeded, "the query needs more memory than the budget of %d MiB allows", r.pool.Budget>>20).
			Hint("filter earlier, keep fewer fields, or raise limits.memory")
	}
	return diag.New(diag.Overloaded, "other queries hold the proxy's memory").Hint("try again shortly")
}

func (r *Reservation) take(bytes int64) bool {
	if r.pool.used.Add(bytes) > r.pool.Budget && bytes > 0 {
		r.pool.used.Add(-bytes)
		return false
	}
	r.held += bytes
	return true
}

// Release returns all that is held. The reservation may grow again.
func (r *Reservation) Release() {
	r.pool.used.Add(-r.held)
	r.held = 0
}
