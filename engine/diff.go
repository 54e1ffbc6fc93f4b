package engine

import (
	"context"
	"slices"

	"pplproxy/contrast"
	"pplproxy/coordinator"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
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
	source := &diffSource{query: r.query}
	if scan := plan.ScanBelow(r.diff.Input); scan != nil {
		if snapshot, err := r.query.engine.Clusters[scan.Table.Cluster].OpenSnapshot(ctx, scan.Table); err == nil {
			defer snapshot.Close(ctx)
			source.pinned = snapshot.Pin(scan.Table)
		}
	}
	defer source.close()
	rows, err := contrast.Run(ctx, r.diff, r.query.Env.Zone, source)
	return plan.RowsOf(rows), err
}

// diffSource is a contrast.Source.
type diffSource struct {
	query *Query
	// pinned is the diff's table in a point in time, if there is one.
	pinned *schema.Table
	held   []*coordinator.Held
}

func (s *diffSource) prepared(n plan.Node) plan.Node {
	if n = plan.Prune(n); s.pinned != nil {
		return plan.ViewedAs(n, s.pinned)
	}
	return n
}

func (s *diffSource) Run(ctx context.Context, n plan.Node, reusable bool, each func(value.Row) error) error {
	n = s.prepared(n)
	if reusable && s.query.Reuse != nil {
		n = s.query.Reuse(ctx, n)
	}
	rows, err := s.query.Open(ctx, n)
	if err != nil {
		return err
	}
	return plan.Drain(ctx, rows, each)
}

// IsCostly is false for a query that asks for plain scans.
func (s *diffSource) IsCostly(ctx context.Context, n *plan.Aggregate) (bool, error) {
	if !s.query.off.Allows(pushdown.AggregateRule) {
		return false, nil
	}
	pushed, err := s.query.Push(ctx, s.prepared(n))
	if err != nil {
		return false, err
	}
	return pushed.HasCostlyScripts || !slices.Contains(pushed.Fired, pushdown.AggregateRule) || plan.ScanBelow(n.Input) == nil, nil
}

func (s *diffSource) Hold(ctx context.Context, n plan.Node) (plan.Node, error) {
	rows, err := s.query.Open(ctx, s.prepared(n))
	if err != nil {
		return nil, err
	}
	held, err := s.query.execution.Pool.Hold(ctx, rows)
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, held)
	return &plan.Fetch{Output: n.Columns(), Reader: held}, nil
}

func (s *diffSource) close() {
	for _, held := range s.held {
		held.Close()
	}
}
