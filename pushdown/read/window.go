package read

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

var windowStrategy = pushdown.NewFeature("window", pushdown.Strategy)

// windowReader makes both reads of a window from one snapshot.
type windowReader struct {
	planner *planner
	search  source
	*pushdown.Windowed
}

// Explain implements plan.Reader.
func (r *windowReader) Explain(ctx context.Context) (plan.Reading, error) {
	reading := plan.Reading{
		Source: r.search.Table.String(), Strategy: string(windowStrategy), Fields: []string{}, Requests: []any{},
		Why: "an aggregation gives the groups, and then the rows stream from the same snapshot",
	}
	if len(r.Window.Keys) == 0 {
		reading.Why = "an aggregation gives constants, with which the rest is planned again and read from the same snapshot"
	} else if r.BinsWithinGroups() > 0 {
		reading.Why = "an aggregation gives the groups; a few are then aggregated one by one, and otherwise the rows stream from the same snapshot"
	}
	var err error
	reading.Then, err = r.planner.Replan(ctx, r.Annotated(), r.Output)
	return reading, err
}

// Open implements plan.Reader.
func (r *windowReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	snapshot, err := r.search.openSnapshot(ctx, pushdown.WindowRule)
	if err != nil {
		return nil, err
	}
	pinned := *r
	pinned.planner = r.planner.viewing(snapshot.Pin(r.search.Table))
	return owningSnapshot(ctx, snapshot, func() (plan.Rows, error) { return pinned.read(ctx, run) })
}

func (r *windowReader) read(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	noteStrategy(ctx, windowStrategy)
	if len(r.Window.Keys) > 0 {
		whole, err := r.keyedPlan(ctx, run)
		if err != nil {
			return nil, err
		}
		return r.planner.start(ctx, run, whole, r.Output)
	}
	summary, err := r.all(ctx, run, r.Window.Over(r.search.Logical, nil).Groups)
	if err != nil {
		return nil, err
	}
	return r.planner.start(ctx, run, r.WithConstants(r.planner.Env, r.search.Logical, r.Steps, summary[0]), r.Output)
}

// all reads a plan with few rows.
func (r *windowReader) all(ctx context.Context, run plan.Runner, logical plan.Node) (all []value.Row, _ error) {
	rows, err := r.planner.start(ctx, run, logical, logical.Columns())
	if err != nil {
		return nil, err
	}
	err = plan.Drain(ctx, rows, func(row value.Row) error {
		all = append(all, row.Clone())
		return nil
	})
	return all, err
}
