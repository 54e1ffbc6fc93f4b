package pushdown

import (
	"context"
	"errors"

	"pplproxy/internal/cluster"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// windowReader makes both reads of a window from one snapshot.
type windowReader struct {
	planner *planner
	*windowed
}

// Explain implements plan.Reader.
func (r *windowReader) Explain(ctx context.Context) (plan.Reading, error) {
	reading := plan.Reading{
		Source: r.search.table.String(), Strategy: "window", Fields: []string{}, Requests: []any{},
		Why: "an aggregation gives the groups, and then the rows stream from the same snapshot",
	}
	if len(r.window.Keys) == 0 {
		reading.Why = "an aggregation gives constants, with which the rest is planned again and read from the same snapshot"
	} else if r.binsWithinGroups() > 0 {
		reading.Why = "an aggregation gives the groups; a few are then aggregated one by one, and otherwise the rows stream from the same snapshot"
	}
	var err error
	reading.Then, err = r.planner.replan(ctx, r.annotated(), r.output)
	return reading, err
}

// Open implements plan.Reader.
func (r *windowReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	indices := r.search.table.Pattern
	snapshot, err := r.search.cluster.OpenSnapshot(ctx, indices)
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		return r.start(ctx, run, stacked(r.search.under(r.window), r.steps), r.output, windowRule)
	}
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
	cluster.NoteStrategy(ctx, "window")
	if len(r.window.Keys) > 0 {
		whole, err := r.keyedPlan(ctx, run)
		if err != nil {
			return nil, err
		}
		return r.start(ctx, run, whole, r.output)
	}
	summary, err := r.all(ctx, run, r.window.Over(r.search.logical, nil).Groups)
	if err != nil {
		return nil, err
	}
	return r.start(ctx, run, r.withConstants(r.planner.Env, r.search.logical, r.steps, summary[0]), r.output)
}

// all reads a plan with few rows.
func (r *windowReader) all(ctx context.Context, run plan.Runner, logical plan.Node) (all []value.Row, _ error) {
	rows, err := r.start(ctx, run, logical, logical.Columns())
	if err != nil {
		return nil, err
	}
	err = plan.Drain(ctx, rows, func(row value.Row) error {
		all = append(all, row.Clone())
		return nil
	})
	return all, err
}

func (r *windowReader) start(ctx context.Context, run plan.Runner, logical plan.Node, columns []*plan.Column, without ...string) (plan.Rows, error) {
	pushed, err := r.planner.replan(ctx, logical, columns, without...)
	if err != nil {
		return nil, err
	}
	return run(ctx, pushed)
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
