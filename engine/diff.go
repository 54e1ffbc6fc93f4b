package engine

import (
	"context"
	"pplproxy/contrast"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"slices"
)

// withDiffs has each diff in a plan read by a diffReader.
func (q *Query) withDiffs(n plan.Node) plan.Node {
	if d, ok := n.(*plan.Diff); ok {
		return &plan.Fetch{Output: d.Output, Reader: &diffReader{q, d}}
	}
	return plan.MapInputs(plan.MapSubqueries(n, q.withDiffs), q.withDiffs)
}

type diffReader struct {
	query *Query
	diff  *plan.Diff
}

func (r *diffReader) String() string { return "Diff" }

// Explain implements plan.Reader.
func (r *diffReader) Explain(context.Context) (plan.Reading, error) {
	reading := plan.Reading{
		Strategy: "diff", Fields: []string{}, Requests: []any{},
		Why: "each field and the patterns are counted on either side, as by stats and patterns; then pairs of the fields that differ most",
	}
	for _, compared := range slices.Concat(r.diff.Fields, r.diff.Lines) {
		reading.Fields = append(reading.Fields, compared.Column.Name)
	}
	if scan := plan.ScanBelow(r.diff.Input); scan != nil {
		reading.Source = scan.Table.String()
	}
	return reading, nil
}

// Open implements plan.Reader. All counts are of one moment, if the caller may have a point in time.
func (r *diffReader) Open(ctx context.Context, _ plan.Runner) (plan.Rows, error) {
	pin := func(n plan.Node) plan.Node { return n }
	if scan := plan.ScanBelow(r.diff.Input); scan != nil {
		if snapshot, err := r.query.engine.Clusters[scan.Table.Cluster].OpenSnapshot(ctx, scan.Table); err == nil {
			defer snapshot.Close(ctx)
			pin = func(n plan.Node) plan.Node { return plan.ViewedAs(n, snapshot.Pin(scan.Table)) }
		}
	}
	rows, err := contrast.Run(ctx, r.diff, r.query.Env.Zone, func(ctx context.Context, n plan.Node, reusable bool, each func(value.Row) error) error {
		n = pin(plan.Prune(n))
		if reusable && r.query.Reuse != nil {
			n = r.query.Reuse(ctx, n)
		}
		rows, err := r.query.Open(ctx, n)
		if err != nil {
			return err
		}
		return plan.Drain(ctx, rows, each)
	})
	return plan.RowsOf(rows), err
}
