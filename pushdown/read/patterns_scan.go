package read

import (
	"context"

	"pplproxy/cluster"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// needsOrder reports whether the map must get its rows in the search's own order.
// Otherwise they can come in parallel, each with its place in the table's order.
func (r *patternReader) needsOrder() bool {
	return r.search.Limited() || (len(r.search.Order) > 0 && r.Node.MaxSamples > 0)
}

func (r *patternReader) orderedScan(ctx context.Context) (plan.Node, error) {
	return r.planner.Replan(ctx, r.Logical, r.Node.Columns(), pushdown.MapPatternsRule)
}

func (r *patternReader) parallelScan(snapshot *cluster.Snapshot) plan.Node {
	n := *r.Node
	n.Input, n.Place = r.planner.scanWithRowPosition(r.search.Search, snapshot, n.MaxSamples > 0)
	return &n
}

func (r *patternReader) scan(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	if r.needsOrder() || r.search.RunsScripts() { // only a plain scan goes by ranges
		return r.planner.start(ctx, run, r.Logical, r.Node.Columns(), pushdown.MapPatternsRule)
	}
	snapshot, err := r.search.openSnapshot(ctx, pushdown.MapPatternsRule)
	if err != nil {
		return nil, err
	}
	return owningSnapshot(ctx, snapshot, func() (plan.Rows, error) { return run(ctx, r.parallelScan(snapshot)) })
}
