package read

import (
	"context"

	"pplproxy/cluster"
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
	indices := r.search.Table.Pattern
	snapshot, err := r.search.openSnapshot(ctx, pushdown.WindowRule)
	if err != nil {
		return nil, err
	}
	rows, err := r.read(snapshot.Pin(ctx, indices), run)
	if err != nil {
		snapshot.Close(ctx)
		return nil, err
	}
	pinned := &pinnedRows{Rows: rows, snapshot: snapshot, indices: indices}
	return plan.OnClose(pinned, func() { snapshot.Close(ctx) }), nil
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

// pinnedRows keeps the requests for later pages in the snapshot too.
type pinnedRows struct {
	plan.Rows
	snapshot *cluster.Snapshot
	indices  string
}

func (p *pinnedRows) Next(ctx context.Context) ([]value.Row, error) {
	return p.Rows.Next(p.snapshot.Pin(ctx, p.indices))
}
