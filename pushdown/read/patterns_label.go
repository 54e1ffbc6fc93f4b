package read

import (
	"context"

	"pplproxy/plan"
	"pplproxy/pushdown"
)

var twoPassesStrategy = pushdown.NewFeature("two_passes", pushdown.Strategy)

// labelReader makes both passes over one snapshot.
type labelReader struct {
	planner *planner
	search  source
	*pushdown.LabelledSearch
}

// passes plans each pass on its own, since they need different fields.
func (l *labelReader) passes(ctx context.Context) (_ plan.Node, err error) {
	labels, first := *l.Labels, l.Labels.FirstPass(l.search.Logical)
	if labels.Counted, err = l.planner.Replan(ctx, first, first.Columns()); err != nil {
		return nil, err
	}
	needed := plan.SetOf(l.Output)
	needed.AddReads(plan.Operands(l.Labels)...)
	if labels.Input, err = l.planner.Replan(ctx, l.search.Logical, needed.Among(l.search.Columns())); err != nil {
		return nil, err
	}
	return &plan.Project{Input: &labels, Keep: l.Output}, nil
}

// Explain implements plan.Reader.
func (l *labelReader) Explain(ctx context.Context) (plan.Reading, error) {
	passes, err := l.passes(ctx)
	return plan.Reading{Source: l.search.Table.String(), Strategy: string(twoPassesStrategy), Fields: []string{}, Requests: []any{}, Then: passes}, err
}

// Open implements plan.Reader.
func (l *labelReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	snapshot, err := l.search.openSnapshot(ctx, pushdown.TwoPassesRule)
	if err != nil {
		return nil, err
	}
	pinned := *l
	pinned.planner = l.planner.viewing(snapshot.Pin(l.search.Table))
	return owningSnapshot(ctx, snapshot, func() (plan.Rows, error) {
		passes, err := pinned.passes(ctx)
		if err != nil {
			return nil, err
		}
		return run(ctx, passes)
	})
}
