package coordinator

import (
	"cmp"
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
	// SpillSize, if positive, is the bytes that all spill files together may hold.
	SpillSize int64

	used, spilled, files, onDisk atomic.Int64
	whole                        *Pool // of a share
}

// Share returns one query's view of the pool, which knows what that query holds.
func (p *Pool) Share() *Pool {
	return &Pool{Budget: p.Budget, SpillAfter: p.SpillAfter, SpillDir: p.SpillDir, SpillSize: p.SpillSize, whole: p}
}

// Forfeit returns all that a share holds, for holders that will never release it.
// The garbage collector closes their files.
func (p *Pool) Forfeit() {
	p.add(-p.used.Load())
	p.addFiles(-p.files.Load(), -p.onDisk.Load())
}

// add returns what the whole pool holds afterwards.
func (p *Pool) add(bytes int64) int64 {
	used := p.used.Add(bytes)
	if p.whole != nil {
		return p.whole.add(bytes)
	}
	return used
}

func (p *Pool) addFiles(count, bytes int64) {
	for ; p != nil; p = p.whole {
		p.files.Add(count)
		p.onDisk.Add(bytes)
	}
}

// takeDisk counts bytes that a spill file is about to get.
func (p *Pool) takeDisk(bytes int64) error {
	whole, own := cmp.Or(p.whole, p), p.onDisk.Add(bytes)
	all := own
	if whole != p {
		all = whole.onDisk.Add(bytes)
	}
	whole.spilled.Add(bytes)
	switch {
	case p.SpillSize == 0 || all <= p.SpillSize:
		return nil
	case own > p.SpillSize/2:
		return diag.New(diag.LimitExceeded, "the query needs more disk than the %d MiB for spill files allow", p.SpillSize>>20).
			Hint("filter earlier, keep fewer fields, or raise limits.spill_size")
	}
	return diag.New(diag.Overloaded, "other queries hold the proxy's room for spill files").Hint("try again shortly")
}

// Used returns the bytes reserved now.
func (p *Pool) Used() int64 { return p.used.Load() }

// Spilled returns the bytes written to spill files so far.
func (p *Pool) Spilled() int64 { return p.spilled.Load() }

// SpillFiles returns the number of spill files that are open now.
func (p *Pool) SpillFiles() int64 { return p.files.Load() }

// Reservation is one holder's share of a pool. It is for use by one goroutine.
type Reservation struct {
	pool *Pool
	held int64
}

// Reserve returns an empty reservation, which must be released.
func (p *Pool) Reserve() *Reservation { return &Reservation{pool: p} }

// Grow reserves for a holder that can spill, and reports whether it may go on. Such holders
// leave a quarter of the budget to those that cannot, unless they hold next to nothing.
func (r *Reservation) Grow(bytes int64) bool {
	limit := r.pool.Budget
	if r.held+bytes > limit/128 {
		limit -= limit / 4
	}
	return r.held+bytes <= r.pool.SpillAfter && r.take(bytes, limit)
}

// Need reserves for a holder that cannot spill.
func (r *Reservation) Need(bytes int64) error {
	switch {
	case r.take(bytes, r.pool.Budget):
		return nil
	case r.held+bytes > r.pool.Budget/2:
		return diag.New(diag.LimitExceeded, "the query needs more memory than the budget of %d MiB allows", r.pool.Budget>>20).
			Hint("filter earlier, keep fewer fields, or raise limits.memory")
	}
	return diag.New(diag.Overloaded, "other queries hold the proxy's memory").Hint("try again shortly")
}

func (r *Reservation) take(bytes, limit int64) bool {
	if r.pool.add(bytes) > limit && bytes > 0 {
		r.pool.add(-bytes)
		return false
	}
	r.held += bytes
	return true
}

// Release returns all that is held. The reservation may grow again.
func (r *Reservation) Release() {
	if r.held != 0 {
		r.pool.add(-r.held)
		r.held = 0
	}
}
