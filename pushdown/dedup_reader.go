package pushdown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pplproxy/internal/cluster"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// The strategies of a dedup, beside composite with top_hits and a scan.
const (
	extremesStrategy  = "extremes"  // the best value of the first sort key, for each key
	collapseStrategy  = "collapse"  // the winners themselves, in order
	earlyStopStrategy = "earlyStop" // the first rows, if they hold enough keys
)

// fewWanted is a limit for which an early stop is tried before anything is known.
const fewWanted = 200

// dedupReader tries the strategies that apply, cheapest first, until one holds.
type dedupReader struct {
	planner *planner
	*deduplication
}

// ranked lists the strategies that apply, cheapest first, and says why.
func (r *dedupReader) ranked(size estimate) (strategies []string, why string) {
	costs := r.costs(size)
	maps.DeleteFunc(costs, func(strategy string, _ float64) bool { return strategy != scanStrategy && !r.planner.allows(strategy) })
	strategies = slices.Sorted(maps.Keys(costs))
	slices.SortStableFunc(strategies, func(a, b string) int { return cmp.Compare(costs[a], costs[b]) })
	var priced []string
	for _, strategy := range strategies {
		priced = append(priced, fmt.Sprintf("%s %.0f", strategy, costs[strategy]/1000))
	}
	why = fmt.Sprintf("about %d keys in %d documents; estimated costs: %s", size.groups, size.docs, strings.Join(priced, ", "))
	first := strategies[0]
	if _, ok := costs[r.planner.Force]; ok {
		first, why = r.planner.Force, "it was asked for"
	} else if cost, ok := costs[compositeStrategy]; ok && first != earlyStopStrategy && cost <= costs[first]+negligible {
		first = compositeStrategy
	}
	switch {
	case r.keys == nil:
		why = r.whyNot
	case size.multiValued:
		why = "a key holds arrays"
	case r.scripted() && size.docs == 0:
		why = "a script computes a key, which is too slow to estimate"
	}
	return append([]string{first}, slices.DeleteFunc(strategies, func(s string) bool { return s == first })...), why
}

func (r *dedupReader) scripted() bool { return slices.ContainsFunc(r.keys, bucketKey.isScript) }

// triesEarlyStop reports whether an early stop comes before any estimate.
func (r *dedupReader) triesEarlyStop(size estimate, known bool) bool {
	if r.wanted == 0 || !r.planner.allows(earlyStopStrategy) {
		return false
	}
	if r.planner.Force != "" {
		return r.planner.Force == earlyStopStrategy
	}
	return r.wanted <= fewWanted && r.keys != nil && (!known || r.step.KeepEmpty || size.groups*int64(r.step.Count) >= int64(r.wanted))
}

func (r *dedupReader) grouping(ctx context.Context) topic {
	return groupingOf(ctx, r.search, r.keyedQuery(), r.keys)
}

// size returns the estimate to choose by. A remembered one is not enough to
// justify a scan, since it may come from a wider time range.
func (r *dedupReader) size(ctx context.Context) (estimate, error) {
	grouping := r.grouping(ctx)
	size, known := estimates.recall(grouping)
	if strategies, _ := r.ranked(size); known && strategies[0] != scanStrategy {
		return size, nil
	}
	if r.keys == nil || r.scripted() {
		return estimate{}, nil
	}
	fresh, err := probe(ctx, r.search, r.keyedQuery(), r.keys)
	if errors.Is(err, errInexact) {
		return size, nil
	}
	if err == nil {
		estimates.remember(grouping, fresh)
	}
	return fresh, err
}

// Explain implements plan.Reader.
func (r *dedupReader) Explain(ctx context.Context) (reading plan.Reading, err error) {
	reading = plan.Reading{Source: r.search.table.String(), Fields: r.search.storedPaths(), Requests: []any{}}
	size, known := estimates.recall(r.grouping(ctx))
	if r.triesEarlyStop(size, known) {
		reading.Strategy, reading.Why = earlyStopStrategy, fmt.Sprintf("only %d rows are wanted", r.wanted)
	} else if size, err = r.size(ctx); err != nil {
		return reading, err
	} else {
		var strategies []string
		strategies, reading.Why = r.ranked(size)
		reading.Strategy = strategies[0]
	}
	switch reading.Strategy {
	case scanStrategy:
		reading.Then, err = r.scan(ctx)
	case earlyStopStrategy:
		reading.Then, err = r.firstRows(ctx, size)
	case collapseStrategy:
		reading.Requests = append([]any{r.collapseBody(r.search.newDecoder())}, r.search.guardRequests(r.keyGuards())...)
	default:
		reading.Requests = append([]any{r.finder(reading.Strategy, size).body}, r.search.guardRequests(nil)...)
	}
	return reading, err
}

// Open implements plan.Reader.
func (r *dedupReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	size, known := estimates.recall(r.grouping(ctx))
	stoppedEarly := r.triesEarlyStop(size, known)
	if stoppedEarly {
		if rows, err := r.stopEarly(ctx, run, size); !errors.Is(err, errInexact) {
			return rows, err
		}
	}
	size, err := r.size(ctx)
	if err != nil {
		return nil, err
	}
	strategies, _ := r.ranked(size)
	for _, strategy := range strategies[:slices.Index(strategies, scanStrategy)] {
		var rows plan.Rows
		switch {
		case strategy == earlyStopStrategy && stoppedEarly:
			continue
		case strategy == earlyStopStrategy:
			rows, err = r.stopEarly(ctx, run, size)
		default:
			rows, err = r.findWinners(ctx, run, strategy, size)
		}
		if errors.Is(err, errNoShortcut) {
			break
		}
		if !errors.Is(err, errInexact) {
			return rows, err
		}
	}
	if r.reorders(size) {
		if rows, err := r.findWinners(ctx, run, scanStrategy, size); !errors.Is(err, errInexact) {
			return rows, err
		}
	}
	scan, err := r.scan(ctx)
	if err != nil {
		return nil, err
	}
	return run(ctx, scan)
}

// mostReordered is the most rows that a scan puts in order in the coordinator.
const mostReordered = 1_000_000

// reorders reports whether a scan should read the rows as they are stored and sort
// them here. The cluster is several times slower to fetch them in the table's order.
func (r *dedupReader) reorders(size estimate) bool {
	s := r.search
	return r.wanted == 0 && len(s.order) == 0 && len(s.table.Indices) == 1 && !r.isColumnar() &&
		size.docs > int64(r.planner.PageSize) && size.docs <= mostReordered
}

func (r *dedupReader) reordered(snapshot *cluster.Snapshot) plan.Node {
	rows, place := r.planner.placedScan(r.search, snapshot, true)
	return withInput(r.step, &plan.Sort{Input: rows, Keys: []plan.SortKey{{Value: place[0]}, {Value: place[2]}}})
}

// errNoShortcut says that the keys are too many, or arrays, so that only a scan will do.
var errNoShortcut = errors.New("the cluster cannot find the winners of these keys")

func (r *dedupReader) isColumnar() bool {
	_, _, ok := r.planner.columns(r.search)
	return ok
}

func (r *dedupReader) scan(ctx context.Context) (plan.Node, error) {
	if r.isColumnar() {
		return r.planner.lower(withInput(r.step, r.search)), nil
	}
	logical := r.search.under(r.step)
	if r.wanted > 0 {
		logical = &plan.Limit{Input: logical, Count: r.wanted}
	}
	return r.planner.replan(ctx, logical, r.Columns(), dedupRule)
}

func (r *dedupReader) firstRows(ctx context.Context, size estimate) (plan.Node, error) {
	dedup := withInput(r.step, &plan.Limit{Input: r.search.logical, Count: r.earlyStopRows(size)})
	return r.planner.replan(ctx, &plan.Limit{Input: dedup, Count: r.wanted}, r.Columns(), dedupRule)
}

func (r *dedupReader) stopEarly(ctx context.Context, run plan.Runner, size estimate) (plan.Rows, error) {
	cluster.NoteStrategy(ctx, earlyStopStrategy)
	first, err := r.firstRows(ctx, size)
	if err != nil {
		return nil, err
	}
	rows, err := run(ctx, first)
	if err != nil {
		return nil, err
	}
	var winners []value.Row
	err = plan.Drain(ctx, rows, func(row value.Row) error {
		winners = append(winners, row.Clone())
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(winners) < r.wanted {
		return nil, errInexact
	}
	return plan.RowsOf(winners), nil
}

// findWinners runs a strategy of several requests in one snapshot.
func (r *dedupReader) findWinners(ctx context.Context, run plan.Runner, strategy string, size estimate) (plan.Rows, error) {
	cluster.NoteStrategy(ctx, strategy)
	var guards []guard
	if strategy == collapseStrategy {
		guards = r.keyGuards()
	}
	return r.planner.guarded(ctx, run, r.search, guards, r.search.under(r.step), r.Columns(), func(ctx context.Context) (plan.Rows, error) {
		snapshot, err := r.search.openSnapshot(ctx)
		if err != nil {
			return nil, err
		}
		var winners plan.Node
		switch strategy {
		case collapseStrategy:
			winners, err = r.collapse(ctx, snapshot)
		case scanStrategy:
			winners = r.reordered(snapshot)
		default:
			winners, err = r.amongCandidates(ctx, snapshot, r.finder(strategy, size))
		}
		var rows plan.Rows
		if err == nil {
			rows, err = run(ctx, &plan.Project{Input: winners, Keep: r.Columns()})
		}
		if err != nil {
			snapshot.Close(ctx)
			return nil, err
		}
		return plan.OnClose(rows, func() { snapshot.Close(ctx) }), nil
	})
}
