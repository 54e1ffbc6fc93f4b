package pushdown

import (
	"context"
	"errors"

	"pplproxy/internal/cluster"
	"pplproxy/translate/plan"
)

// needsOrder reports whether the map must get its rows in the search's own order.
// Otherwise they can come in parallel, each with its place in the table's order.
func (r *sequenceReader) needsOrder() bool {
	return r.search.limited() || (len(r.search.order) > 0 && r.node.MaxSamples > 0)
}

func (r *sequenceReader) orderedScan(ctx context.Context) (plan.Node, error) {
	return r.planner.replan(ctx, r.logical, r.node.Columns(), sequencesRule)
}

func (r *sequenceReader) parallelScan(snapshot *cluster.Snapshot) plan.Node {
	n := *r.node
	n.Input, n.Place = r.planner.placedScan(r.search, snapshot, n.MaxSamples > 0)
	return &n
}

func (r *sequenceReader) scan(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	if !r.needsOrder() {
		snapshot, err := r.search.cluster.OpenSnapshot(ctx, r.search.table.Pattern)
		if err == nil {
			return owningSnapshot(ctx, snapshot, func() (plan.Rows, error) { return run(ctx, r.parallelScan(snapshot)) })
		}
		if _, refused := errors.AsType[*cluster.Error](err); !refused {
			return nil, err
		}
	}
	ordered, err := r.orderedScan(ctx)
	if err != nil {
		return nil, err
	}
	return run(ctx, ordered)
}

// owningSnapshot closes a snapshot with the rows that open reads from it.
func owningSnapshot(ctx context.Context, snapshot *cluster.Snapshot, open func() (plan.Rows, error)) (plan.Rows, error) {
	rows, err := open()
	if err != nil {
		snapshot.Close(ctx)
		return nil, err
	}
	return plan.OnClose(rows, func() { snapshot.Close(ctx) }), nil
}
