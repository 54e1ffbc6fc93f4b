package jobs

import "pplproxy/internal/diag"

// account counts what one caller's jobs hold.
type account struct {
	store  *Store
	caller string
}

func (a Allowance) plus(more Allowance, sign int64) Allowance {
	return Allowance{a.Jobs + sign*more.Jobs, a.Memory + sign*more.Memory, a.Disk + sign*more.Disk}
}

// take counts more, unless that would pass a limit.
func (a account) take(more Allowance) error {
	s := a.store
	s.mu.Lock()
	defer s.mu.Unlock()
	own, all, limits := s.byCaller[a.caller].plus(more, 1), s.all.plus(more, 1), s.Limits
	switch {
	case own.Jobs > limits.Caller.Jobs:
		return diag.New(diag.Overloaded, "the caller already has %d jobs", limits.Caller.Jobs).
			Hint("delete those that you have read, wait until some expire, or raise jobs.per_caller")
	case all.Jobs > limits.All.Jobs:
		return diag.New(diag.Overloaded, "the proxy already has %d jobs", limits.All.Jobs).Hint("try again shortly, or raise jobs.total")
	case own.Disk > limits.Caller.Disk:
		return diag.New(diag.LimitExceeded, "the rows of the caller's jobs need more than %d MiB of disk", limits.Caller.Disk>>20).
			Hint("add a head, keep fewer fields, use export=true, delete other jobs, or raise jobs.disk")
	case all.Disk > limits.All.Disk:
		return diag.New(diag.Overloaded, "jobs hold all of their room on the proxy's disk").
			Hint("try again shortly, or raise limits.spill_size")
	case own.Memory > limits.Caller.Memory || all.Memory > limits.All.Memory:
		return diag.New(diag.Overloaded, "jobs hold all of their memory")
	}
	s.byCaller[a.caller] = own
	s.all = all
	return nil
}

func (a account) give(back Allowance) {
	s := a.store
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = s.all.plus(back, -1)
	s.byCaller[a.caller] = s.byCaller[a.caller].plus(back, -1)
	if s.byCaller[a.caller] == (Allowance{}) {
		delete(s.byCaller, a.caller)
	}
}
