package cache

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/coordinator"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// timeSlices names the computing of a step from stored slices of time.
var timeSlices = pushdown.NewFeature("timeSlices", pushdown.Rewrite)

var (
	// errNotSliced says that a step is better run whole.
	errNotSliced = errors.New("the step is better run whole")
	// errMoved says that documents changed under a read without a snapshot.
	errMoved = errors.New("the documents changed meanwhile")
)

var lastRuns = catalog.NewFact[lastRun](24 * time.Hour)

// slicing replaces the steps of one query by merges of slices.
type slicing struct {
	*Cache
	query   *engine.Query
	context catalog.Key
	memory  *coordinator.Reservation
	// visit returns what stands in for a step, or nil.
	visit func(context.Context, *step) plan.Node

	status engine.CacheStatus
	// whole has the steps that were left as they are, and failure an error that the query must report.
	whole   []*step
	failure error
}

// Slices is an engine.Middleware. It runs a query with the slices that it can reuse, and makes more.
func (c *Cache) Slices(ctx context.Context, q *engine.Query, next engine.Answerer) (*engine.Result, error) {
	s := c.newSlicing(q)
	if !s.isAllowed() || bypass(q, sourcesOf(q)) != "" {
		return next(ctx, q)
	}
	s.visit = s.slice
	s.memory = q.Reserve()
	defer s.memory.Release()
	var turn sync.Mutex
	reuse := func(ctx context.Context, n plan.Node) plan.Node {
		turn.Lock()
		defer turn.Unlock()
		return s.substitute(ctx, n)
	}
	root := reuse(ctx, q.Root)
	if s.failure != nil {
		return nil, s.failure
	}
	started := time.Now()
	answer, err := next(ctx, q.With(func(q *engine.Query) { q.Root, q.Reuse = root, reuse }))
	if err != nil {
		return nil, err
	}
	for _, step := range s.whole {
		last, _ := lastRuns.Recall(q.Catalog, step.key)
		last.whole = time.Since(started)
		last.runs++
		last.skips = max(last.skips-1, 0)
		lastRuns.Remember(q.Catalog, step.key, last)
	}
	return withStatus(answer, func(status *engine.CacheStatus) { *status = s.status }), nil
}

func (c *Cache) newSlicing(q *engine.Query) *slicing {
	return &slicing{Cache: c, query: q, context: contextOf(q)}
}

func (s *slicing) isAllowed() bool {
	return s.query.Allows(timeSlices) && (s.query.Force == "" || s.query.Force == timeSlices)
}

func (s *slicing) substitute(ctx context.Context, n plan.Node) plan.Node {
	step := stepOf(n, s.context, catalog.CallerKey(ctx))
	if groups, ok := n.(*plan.Aggregate); ok && step == nil {
		if exposed := pushdown.OverMaskedLineCounts(groups); exposed != nil {
			before := s.status.Slices
			if merged := s.substitute(ctx, exposed); s.status.Slices > before {
				return merged
			}
		}
	}
	if step == nil || (step.HoldsState && !s.groupsHere(ctx, n)) {
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return s.substitute(ctx, input) })
	}
	if merged := s.visit(ctx, step); merged != nil {
		return merged
	}
	s.whole = append(s.whole, step)
	return n
}

// groupsHere reports whether pushdown leaves an aggregate to the proxy. A cluster hands over no sketches.
func (s *slicing) groupsHere(ctx context.Context, n plan.Node) (here bool) {
	if pushed, err := s.query.Push(ctx, n); err == nil {
		plan.Walk(pushed.Root, nil, func(n plan.Node) {
			_, groups := n.(*plan.Aggregate)
			here = here || groups
		})
	}
	return here
}

func (s *slicing) decide(step *step) sliceDecision {
	q := s.query
	last, _ := lastRuns.Recall(q.Catalog, step.key)
	return decideSlicing(last, stepRequest{
		isForced: q.Force == timeSlices, noStore: q.Cache.NoStore, hasSlices: s.store.find(step.key) != nil,
		worksOnRows: step.WorksOnRows, keepsRows: step.KeepsRows, roundTrip: q.Catalog.Clusters[step.Scan.Table.Cluster].RoundTripTime(),
	})
}

// slice returns nil unless slicing seems to pay, and works.
func (s *slicing) slice(ctx context.Context, step *step) plan.Node {
	d := s.decide(step)
	if !d.slice {
		s.explain(d.why)
		return nil
	}
	q, started := s.query, time.Now()
	last, _ := lastRuns.Recall(q.Catalog, step.key)
	r := &refresh{slicing: s, step: step, whole: last.whole}
	r.budget = budget{isUnlimited: q.Force == timeSlices, isClosed: q.Cache.NoStore, buildCost: last.buildCost}
	merged, err := r.answer(ctx)
	if last.losses++; r.isGrowing || time.Since(started) < last.whole {
		last.losses = 0
	}
	if r.buildCost > 0 {
		last.buildCost = r.buildCost
	}
	if ctx.Err() == nil && ((err != nil && !errors.Is(err, errMoved)) || r.isTooLarge || last.losses >= mostLosses) {
		last.losses = 0
		last.skips = skippedRuns
	}
	lastRuns.Remember(q.Catalog, step.key, last)
	if err != nil {
		s.fallBack(err)
		return nil
	}
	s.status.Slices += r.total
	s.status.Reused += r.reused
	s.explain(d.why)
	if r.isGrowing {
		s.explain("older slices are left to later runs")
	}
	return merged
}

// fallBack lets a step run whole after an error, unless the cluster is in trouble that it has not named.
func (s *slicing) fallBack(err error) {
	slog.Debug("a step runs without its slices", "error", err)
	refusal, isClusters := errors.AsType[*cluster.Error](err)
	if errors.Is(err, cluster.ErrUnreachable) || (isClusters && refusal.Status >= http.StatusInternalServerError && cluster.Classify(err) == 0) {
		s.failure = err
	}
	why := "the slices could not be made"
	for _, known := range []error{errMoved, errSeveralTimes} {
		if errors.Is(err, known) {
			why = known.Error()
		}
	}
	if reason, ok := errors.AsType[catalog.Unprovable](err); ok {
		why = string(reason)
	}
	s.explain("not sliced: " + why)
}

func (s *slicing) explain(why string) {
	const mostReasons = 4 // they go in a header
	if len(s.status.Reasons) < mostReasons && !slices.Contains(s.status.Reasons, why) {
		s.status.Reasons = append(s.status.Reasons, why)
	}
}

// rowsOf counts its rows towards the query's memory.
func (s *slicing) rowsOf(ctx context.Context, n plan.Node) (rows []value.Row, err error) {
	ctx, warnings := diag.WithWarnings(ctx)
	// These rows are kept as slices, so they may come from kept columns but are no reason to fill any.
	opened, err := s.query.With(func(q *engine.Query) { q.Cache.NoStore = true }).Open(ctx, plan.Prune(n))
	if err != nil {
		return nil, err
	}
	var bytes int64
	err = plan.Drain(ctx, opened, func(row value.Row) error {
		rows = append(rows, row.Clone())
		if bytes += row.Size(); !s.store.fits(bytes, slicesShare) || !s.memory.Grow(row.Size()) {
			return errNotSliced
		}
		return nil
	})
	// The whole step will raise the warnings where the caller sees them.
	if err == nil && (len(warnings.List()) > 0 || s.query.Env.ReadToday()) {
		err = errNotSliced
	}
	return rows, err
}
