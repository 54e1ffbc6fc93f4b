package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"pplproxy/cache"
	"pplproxy/catalog"
	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"slices"
	"sync"
	"time"
)

// timeSlices names the computing of a step from stored slices of time.
var timeSlices = pushdown.NewFeature("timeSlices", pushdown.Rewrite)

const (
	// A query is sliced from its second run on, if the first took cheapQuery and some round trips.
	cheapQuery, slicingTrips = 50 * time.Millisecond, 3
	// First rows, which the index finds well, must have taken slowRows.
	slowRows = 500 * time.Millisecond
	// Making the first slices may take buildFactor times as long as that run, and leastBuild.
	buildFactor, leastBuild = 5, 3 * time.Second
	// mostLosses is how many refreshes in a row may be slower than that run.
	mostLosses = 3
)

// pace is how long a query with some step took when it was run whole.
type pace struct {
	whole        time.Duration
	runs, losses int
}

// slicing replaces the steps of one query by merges of slices.
type slicing struct {
	*cachedQuery
	cache.Slicer
	probe  func() (probed, error) // nil if none was sent
	memory *coordinator.Reservation
	// whole has the steps that were left as they are.
	whole []*cache.Slicing
}

// compute runs the query, reusing what slices it can.
func (c *cachedQuery) compute(ctx context.Context, probe func() (probed, error)) (*Result, error) {
	s, root := &slicing{cachedQuery: c, probe: probe, memory: c.execution.Pool.Reserve()}, c.root
	defer s.memory.Release()
	s.Slicer = cache.Slicer{Prober: c.prober, Run: s.rowsOf, Keep: !c.Cache.NoStore}
	q := c.running(root)
	if c.Allows(timeSlices) && (c.Force == "" || c.Force == timeSlices) {
		var turn sync.Mutex
		q.reuse = func(ctx context.Context, n plan.Node) plan.Node {
			turn.Lock()
			defer turn.Unlock()
			return s.substitute(ctx, n)
		}
		q.root = q.reuse(ctx, root)
	}
	started := time.Now()
	result, err := c.next(ctx, q)
	if err != nil {
		return nil, err
	}
	took := time.Since(started)
	for _, step := range s.whole {
		key := cache.KeyOf(step.Key, "pace")
		if last, known := c.store.Peek(key).(pace); known || took > cheapQuery {
			c.store.Put(key, cache.Token{}, started, pace{whole: took, runs: last.runs + 1}, 0)
		}
	}
	if s.Total > 0 {
		return result.withStatus(fmt.Sprintf(`fwd=miss; detail="reused %d of %d slices"`, s.Reused, s.Total)), nil
	}
	return result.withStatus("fwd=miss"), nil
}

func (s *slicing) substitute(ctx context.Context, n plan.Node) plan.Node {
	step := cache.SlicingOf(n, s.context)
	if groups, ok := n.(*plan.Aggregate); ok && step == nil {
		if exposed := pushdown.OverMaskedLineCounts(groups); exposed != nil {
			before := s.Total
			merged := s.substitute(ctx, exposed)
			if s.Total > before {
				return merged
			}
		}
	}
	if step == nil || (step.HoldsState && !s.groupsHere(ctx, n)) {
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return s.substitute(ctx, input) })
	}
	if merged := s.slice(ctx, step); merged != nil {
		return merged
	}
	s.whole = append(s.whole, step)
	return n
}

// groupsHere reports whether pushdown leaves an aggregate to the proxy. A cluster hands over no sketches.
func (s *slicing) groupsHere(ctx context.Context, n plan.Node) (here bool) {
	if pushed, err := s.push(ctx, n); err == nil {
		plan.Walk(pushed.Root, nil, func(n plan.Node) {
			_, groups := n.(*plan.Aggregate)
			here = here || groups
		})
	}
	return here
}

// slice returns nil unless slicing seems to pay, and works. The whole step reports any error.
func (s *slicing) slice(ctx context.Context, step *cache.Slicing) plan.Node {
	key, started, table := cache.KeyOf(step.Key, "pace"), time.Now(), step.Scan.Table
	last, _ := s.store.Peek(key).(pace)
	building, attempt := !s.HasSlices(step), ctx
	if s.Force != timeSlices {
		// The first run of a plain aggregation is mostly what is done only once.
		if s.IsShunned(step) || (!step.WorksOnRows && (last.runs < 2 || (step.KeepsRows && last.whole < slowRows))) ||
			last.whole < cheapQuery+slicingTrips*s.engine.Clusters[table.Cluster].RoundTripTime() {
			return nil
		}
		step.Work = last.whole
		var cancel context.CancelFunc
		attempt, cancel = context.WithTimeout(ctx, max(buildFactor*last.whole, leastBuild))
		defer cancel()
	}
	at := slices.IndexFunc(s.sources, func(source cache.Source) bool { return source.Table.String() == table.String() })
	reused, total := s.Reused, s.Total
	merged, err := s.Answer(attempt, step, catalog.Beside(func() (*cache.State, error) {
		if s.probe == nil {
			return s.Probe(ctx, s.sources[at], false)
		}
		all, err := s.probe()
		if err != nil {
			return nil, err
		}
		return all.states[at], nil
	}))
	last.losses++
	if building || time.Since(started) < last.whole {
		last.losses = 0
	}
	s.store.Put(key, cache.Token{}, started, last, 0)
	if ctx.Err() == nil && ((err != nil && !errors.Is(err, cache.ErrMoved)) || last.losses >= mostLosses) {
		s.Shun(step)
	}
	if err != nil {
		slog.Debug("a step runs without its slices", "error", err)
		s.Reused, s.Total = reused, total
	}
	return merged
}

// rowsOf counts its rows towards the query's memory.
func (s *slicing) rowsOf(ctx context.Context, n plan.Node) (rows []value.Row, err error) {
	ctx, warnings := diag.WithWarnings(ctx)
	opened, err := s.Open(ctx, plan.Prune(n))
	if err != nil {
		return nil, err
	}
	var bytes int64
	err = plan.Drain(ctx, opened, func(row value.Row) error {
		rows, bytes = append(rows, row.Clone()), bytes+row.Size()
		if !s.store.FitsSlices(bytes) || !s.memory.Grow(row.Size()) {
			return cache.ErrNotSliced
		}
		return nil
	})
	// The whole step will raise the warnings where the caller sees them.
	if err == nil && (len(warnings.List()) > 0 || s.Env.ReadToday()) {
		err = cache.ErrNotSliced
	}
	return rows, err
}
