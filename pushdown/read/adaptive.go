package read

import (
	"context"
	"errors"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// A part is small up to these sizes. They also bound the memory that it takes,
// which is outside the coordinator's pool.
const (
	smallRows  = 20_000
	smallBytes = 8 << 20
)

// adaptiveReader runs the small parts of a plan, and plans the rest around their rows.
type adaptiveReader struct {
	planner *planner
	*pushdown.Adaptive
}

// Explain implements plan.Reader.
func (r *adaptiveReader) Explain(context.Context) (plan.Reading, error) {
	return plan.Reading{
		Strategy: string(pushdown.SmallSideFirst), Fields: []string{}, Requests: []any{}, Then: r.Whole,
		Why: "a side or subquery that proves small runs first, and its keys or value are added to the reads that follow",
	}, nil
}

// Open implements plan.Reader.
func (r *adaptiveReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	noteStrategy(ctx, pushdown.SmallSideFirst)
	s := &materializer{planner: r.planner, ctx: ctx, run: run}
	rest := s.materialize(s.runSubqueries(r.Logical))
	if s.err != nil {
		return nil, s.err
	}
	return r.planner.start(ctx, run, rest, r.Logical.Columns(), pushdown.SmallSideFirst)
}

// materializer replaces the small parts of a logical plan by their rows. It keeps the
// first error, and from then on finds nothing small.
type materializer struct {
	planner *planner
	ctx     context.Context
	run     plan.Runner
	err     error
}

var errNotSmall = errors.New("not small")

// read returns the rows of a logical plan, or errNotSmall.
func (s *materializer) read(n plan.Node, without ...pushdown.Feature) (*plan.Values, error) {
	values := &plan.Values{Output: n.Columns()}
	rows, err := s.planner.start(s.ctx, s.run, &plan.Limit{Input: n, Count: smallRows + 1}, values.Output, without...)
	if err != nil {
		return nil, err
	}
	var size int64
	return values, plan.Drain(s.ctx, rows, func(row value.Row) error {
		if size += row.Size(); size > smallBytes || len(values.Rows) == smallRows {
			return errNotSmall
		}
		values.Rows = append(values.Rows, row.Clone())
		return nil
	})
}

// small returns the rows of a logical plan if they are few.
func (s *materializer) small(n plan.Node) (*plan.Values, bool) {
	if s.err != nil {
		return nil, false
	}
	values, err := s.read(n)
	if !errors.Is(err, errNotSmall) {
		s.err = err
	}
	return values, err == nil
}

func (s *materializer) materialize(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Join:
		return s.join(n)
	case *plan.GraphLookup:
		return s.graph(n)
	case *plan.Aggregate:
		return s.aggregateBeforeJoin(plan.MapInputs(n, s.materialize))
	}
	return plan.MapInputs(n, s.materialize)
}

// runSubqueries runs the subqueries that read no outer row. One that fails is
// left in place, to fail only if a row needs it.
func (s *materializer) runSubqueries(n plan.Node) plan.Node {
	return plan.MapInputs(plan.MapOperands(n, s.runSubqueriesIn), s.runSubqueries)
}

func (s *materializer) runSubqueriesIn(e plan.Expr) plan.Expr {
	if !pushdown.HasFixedSubquery(e) {
		return e
	}
	if e.Type() != value.Lambda && len(plan.FreeColumns(e)) == 0 && !plan.IsRandom(e) {
		return s.constant(e)
	}
	e = plan.MapOperands(e, s.runSubqueriesIn)
	if subquery, ok := e.(*plan.Subquery); ok && subquery.Kind == plan.In && pushdown.IsFixed(subquery) {
		if s.filtersByScript(subquery.Input) && s.estimate(subquery.Input) > smallRows {
			return e
		}
		if values, err := s.read(subquery.Input); err == nil {
			return &plan.Subquery{Kind: plan.In, Input: values, Test: subquery.Test, Of: subquery.Of}
		}
	}
	return e
}

func (s *materializer) constant(e plan.Expr) plan.Expr {
	result := plan.Assign("value", e)
	once := &plan.Extend{Input: &plan.Values{Rows: []value.Row{{}}}, Computed: []plan.Assignment{result}}
	values, err := s.read(once, pushdown.SmallSideFirst)
	switch {
	case err != nil:
		return e
	case values.Rows[0][0].Kind() == value.Array:
		return &plan.Subquery{Kind: plan.Scalar, Input: values, Of: e.Type()}
	}
	return &plan.Literal{Value: values.Rows[0][0], Of: e.Type()}
}
