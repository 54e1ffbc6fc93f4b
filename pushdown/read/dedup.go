package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// The strategies of a dedup, beside composite with top_hits and a scan.
var (
	extremesStrategy  = pushdown.NewFeature("extremes", pushdown.Strategy)  // the best value of the first sort key, for each key
	collapseStrategy  = pushdown.NewFeature("collapse", pushdown.Strategy)  // the winners themselves, in order
	earlyStopStrategy = pushdown.NewFeature("earlyStop", pushdown.Strategy) // the first rows, if they hold enough keys
	reorderStrategy   = pushdown.NewFeature("reorder", pushdown.Strategy)   // a scan in stored order, sorted here
)

// noShortcut says that only a scan will do.
func noShortcut(why string) error {
	return unusable(why, compositeStrategy, termsStrategy, extremesStrategy, collapseStrategy, earlyStopStrategy)
}

// fewWanted is a limit for which an early stop is tried before anything is known.
const fewWanted = 200

// dedupReader reads by the cheapest strategy that applies.
type dedupReader struct {
	planner *planner
	search  source
	*pushdown.Deduplication
}

// choose returns the strategy to use, and says why.
func (r *dedupReader) choose(size estimate) (first pushdown.Feature, why string) {
	costs := r.costs(size)
	maps.DeleteFunc(costs, func(strategy pushdown.Feature, _ float64) bool {
		return strategy != scanStrategy && (!r.planner.Allows(strategy) || r.repeatsScripts(strategy, size))
	})
	strategies := slices.Sorted(maps.Keys(costs))
	slices.SortStableFunc(strategies, func(a, b pushdown.Feature) int { return cmp.Compare(costs[a], costs[b]) })
	var priced []string
	for _, strategy := range strategies {
		priced = append(priced, fmt.Sprintf("%s %.0f", strategy, costs[strategy]/1000))
	}
	why = fmt.Sprintf("about %d keys in %d documents; estimated costs: %s", size.groups, size.docs, strings.Join(priced, ", "))
	first = strategies[0]
	if _, ok := costs[r.planner.Force]; ok {
		first, why = r.planner.Force, "it was asked for"
	} else if cost, ok := costs[compositeStrategy]; ok && first != earlyStopStrategy && cost <= costs[first]+negligible && !r.sparesRequests(first, size) {
		first = compositeStrategy
	}
	switch {
	case r.Keys == nil:
		why = r.WhyNot
	case size.multiValued:
		why = "a key holds arrays"
	case r.scripted() && size.docs == 0:
		why = "the scripts run over too few documents to take a sample"
	}
	return first, why
}

// sparesRequests reports whether a strategy takes one request in place of four, where each counts:
// on a distant cluster, and beside the checks of a pattern's time window.
func (r *dedupReader) sparesRequests(strategy pushdown.Feature, size estimate) bool {
	return r.takesOneRequest(strategy, size) && (r.search.cluster.IsDistant() || r.search.Table.Written != r.search.Table.Pattern)
}

func (r *dedupReader) scripted() bool {
	return r.search.RunsScripts() || slices.ContainsFunc(r.Keys, pushdown.BucketKey.IsScript)
}

// repeatsScripts reports whether a strategy may run the scripts over more documents than a scan would.
func (r *dedupReader) repeatsScripts(strategy pushdown.Feature, size estimate) bool {
	switch {
	case !r.scripted() || r.planner.Force != "":
		return false
	case r.search.RunsScripts() && (strategy == earlyStopStrategy || (r.Wanted > 0 && len(r.search.Order) == 0)):
		return true // a scan in the table's order stops early by itself
	}
	return strategy != earlyStopStrategy && size.groups >= int64(r.topHitsPageSize()-1)
}

// triesEarlyStop reports whether an early stop comes before any estimate.
func (r *dedupReader) triesEarlyStop(size estimate, known bool) bool {
	if r.Wanted == 0 || !r.planner.Allows(earlyStopStrategy) || r.repeatsScripts(earlyStopStrategy, size) {
		return false
	}
	if r.planner.Force != "" {
		return r.planner.Force == earlyStopStrategy
	}
	return r.Wanted <= fewWanted && r.Keys != nil && (!known || r.Step.KeepEmpty || size.groups*int64(r.Step.Count) >= int64(r.Wanted))
}

func (r *dedupReader) grouping(ctx context.Context) catalog.Key {
	return groupingOf(ctx, r.search, r.keyedQuery(), r.Keys)
}

// size returns the estimate to choose by. A remembered one is not enough to
// justify a scan, since it may come from a wider time range.
func (r *dedupReader) size(ctx context.Context) (estimate, error) {
	grouping := r.grouping(ctx)
	size, known := estimates.Recall(r.search.catalog, grouping)
	if strategy, _ := r.choose(size); known && strategy != scanStrategy {
		return size, nil
	}
	if r.Keys != nil && r.scripted() && r.planner.samples() {
		sampled, err := r.planner.sample(ctx, r.search.Table, r.keyedQuery(), r.Keys, r.planner.PageSize)
		if !sampled.isSampled {
			return estimate{}, err
		}
		return sampled, unusableIfTooLarge(err, pushdown.DedupRule)
	}
	if r.Keys == nil || slices.ContainsFunc(r.Keys, pushdown.BucketKey.IsScript) {
		return estimate{}, nil
	}
	fresh, err := r.planner.probe(ctx, r.search, r.keyedQuery(), r.Keys, pushdown.DedupRule)
	if err == nil {
		estimates.Remember(r.search.catalog, grouping, fresh)
	}
	return fresh, err
}

// decide chooses a strategy, by an estimate where it needs one.
func (r *dedupReader) decide(ctx context.Context) (strategy pushdown.Feature, why string, size estimate, err error) {
	size, known := estimates.Recall(r.search.catalog, r.grouping(ctx))
	if r.triesEarlyStop(size, known) {
		return earlyStopStrategy, fmt.Sprintf("only %d rows are wanted", r.Wanted), size, nil
	}
	size, err = r.size(ctx)
	strategy, why = r.choose(size)
	return strategy, why, size, err
}

// Explain implements plan.Reader.
func (r *dedupReader) Explain(ctx context.Context) (plan.Reading, error) {
	strategy, why, size, err := r.decide(ctx)
	if _, tooLarge := errors.AsType[*Unusable](err); tooLarge {
		strategy, why = scanStrategy, err.Error()
	} else if err != nil {
		return plan.Reading{}, err
	}
	reading := plan.Reading{Source: r.search.Table.String(), Strategy: string(strategy), Why: why, Fields: r.search.storedPaths(), Requests: []any{}}
	switch strategy {
	case scanStrategy:
		reading.Then, err = r.scan(ctx)
	case earlyStopStrategy:
		reading.Then, err = r.firstRows(ctx, size)
	case collapseStrategy:
		reading.Requests = append([]any{r.collapseBody(r.search.newDecoder())}, r.search.guardRequests(r.keyGuards())...)
	default:
		reading.Requests = append([]any{r.finder(strategy, size).body}, r.search.guardRequests(nil)...)
	}
	return reading, err
}

// Open implements plan.Reader.
func (r *dedupReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	strategy, _, size, err := r.decide(ctx)
	switch {
	case err != nil:
		return nil, err
	case strategy == earlyStopStrategy:
		return r.stopEarly(ctx, run, size)
	case strategy != scanStrategy:
		return r.findWinners(ctx, run, strategy, size)
	case r.reorders(size):
		return r.findWinners(ctx, run, scanStrategy, size)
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
	return r.planner.Allows(reorderStrategy) && r.Wanted == 0 && len(s.Order) == 0 && len(s.Table.Indices) == 1 && !r.isColumnar() &&
		!s.RunsScripts() && size.docs > int64(r.planner.PageSize) && size.docs <= mostReordered
}

func (r *dedupReader) reordered(snapshot *cluster.Snapshot) plan.Node {
	rows, place := r.planner.scanWithRowPosition(r.search.Search, snapshot, true)
	return plan.WithInput(r.Step, &plan.Sort{Input: rows, Keys: []plan.SortKey{{Value: place[0]}, {Value: place[2]}}})
}

func (r *dedupReader) isColumnar() bool {
	_, _, ok := r.planner.DocValueColumns(r.search.Search)
	return ok
}

func (r *dedupReader) scan(ctx context.Context) (plan.Node, error) {
	if r.isColumnar() {
		return r.planner.Lower(plan.WithInput(r.Step, r.search.Search)), nil
	}
	return r.planner.Replan(ctx, r.Logical(), r.Columns(), pushdown.DedupRule)
}

func (r *dedupReader) firstRows(ctx context.Context, size estimate) (plan.Node, error) {
	dedup := plan.WithInput(r.Step, &plan.Limit{Input: r.search.Logical, Count: r.earlyStopRows(size)})
	return r.planner.Replan(ctx, &plan.Limit{Input: dedup, Count: r.Wanted}, r.Columns(), pushdown.DedupRule)
}

func (r *dedupReader) stopEarly(ctx context.Context, run plan.Runner, size estimate) (plan.Rows, error) {
	noteStrategy(ctx, earlyStopStrategy)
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
	if len(winners) < r.Wanted {
		return nil, unusable("the first rows hold too few keys", earlyStopStrategy)
	}
	return plan.RowsOf(winners), nil
}

// findWinners runs a strategy of several requests in one snapshot.
func (r *dedupReader) findWinners(ctx context.Context, run plan.Runner, strategy pushdown.Feature, size estimate) (plan.Rows, error) {
	noteStrategy(ctx, strategy)
	return r.search.guarded(ctx, r.guardsOf(strategy), func(ctx context.Context) (plan.Rows, error) {
		if strategy == collapseStrategy && r.takesOneRequest(strategy, size) {
			if winners, err := r.collapse(ctx, nil); err != nil {
				return nil, err
			} else if winners != nil {
				return run(ctx, &plan.Project{Input: winners, Keep: r.Columns()})
			}
		}
		snapshot, err := r.search.openSnapshot(ctx, compositeStrategy, termsStrategy, extremesStrategy, collapseStrategy, reorderStrategy)
		if err != nil {
			return nil, err
		}
		return owningSnapshot(ctx, snapshot, func() (_ plan.Rows, err error) {
			var winners plan.Node
			switch strategy {
			case collapseStrategy:
				winners, err = r.collapse(ctx, snapshot)
			case scanStrategy:
				winners = r.reordered(snapshot)
			default:
				winners, err = r.amongCandidates(ctx, snapshot, r.finder(strategy, size))
			}
			if err != nil {
				return nil, err
			}
			return run(ctx, &plan.Project{Input: winners, Keep: r.Columns()})
		})
	})
}

// guardsOf returns the keys' guards that a strategy needs. All but collapse take the
// documents that a guard's query matches as candidates.
func (r *dedupReader) guardsOf(strategy pushdown.Feature) []pushdown.Guard {
	switch strategy {
	case scanStrategy:
		return nil
	case collapseStrategy:
		return r.keyGuards()
	}
	var needed []pushdown.Guard
	for _, g := range r.keyGuards() {
		switch {
		case g.Query == nil:
			needed = append(needed, g)
		case g.Gap != nil:
			needed = append(needed, pushdown.Guard{Feature: g.Feature, Gap: g.Gap.WithoutMissing()})
		}
	}
	return needed
}
