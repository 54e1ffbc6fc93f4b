package pushdown

import (
	"context"
	"errors"
	"slices"

	"pplproxy/internal/cluster"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// smallSideFirst runs the small parts of a plan first, and plans the rest around
// their results: a join's keys and a subquery's value become filters that the
// cluster can apply. The whole plan is made anew, so that what stands above the
// join can be pushed as well.
const smallSideFirst = "smallSideFirst"

// A part is small up to these sizes. They also bound the memory that it takes,
// which is outside the coordinator's pool.
const (
	smallRows  = 20_000
	smallBytes = 8 << 20
)

// planCombined plans a root that combines sources, or returns false.
func (p *planner) planCombined(root plan.Node) (plan.Node, bool) {
	if !p.allows(smallSideFirst) || !hasStages(root) || len(plan.FreeColumns(root)) > 0 {
		return nil, false
	}
	p.fired = append(p.fired, smallSideFirst)
	reader := &stagedReader{planner: p, logical: root, unstaged: p.planWhole(root)}
	return &plan.Fetch{Output: root.Columns(), Reader: reader}, true
}

func hasStages(n plan.Node) bool {
	switch n.(type) {
	case *plan.Join, *plan.GraphLookup:
		return true
	}
	return slices.ContainsFunc(plan.Operands(n), hasFixedSubquery) || slices.ContainsFunc(plan.Inputs(n), hasStages)
}

func hasFixedSubquery(e plan.Expr) bool {
	if subquery, ok := e.(*plan.Subquery); ok && isFixed(subquery) {
		return true
	}
	return slices.ContainsFunc(plan.Operands(e), hasFixedSubquery)
}

// isFixed reports whether a subquery has the same rows for every outer row, and
// has not been run yet.
func isFixed(e *plan.Subquery) bool {
	_, done := e.Input.(*plan.Values)
	return !done && len(plan.FreeColumns(e.Input)) == 0
}

type stagedReader struct {
	planner           *planner
	logical, unstaged plan.Node
}

func (*stagedReader) String() string { return smallSideFirst }

// Explain implements plan.Reader.
func (r *stagedReader) Explain(context.Context) (plan.Reading, error) {
	return plan.Reading{
		Strategy: smallSideFirst, Fields: []string{}, Requests: []any{}, Then: r.unstaged,
		Why: "a side or subquery that proves small runs first, and its keys or value are added to the reads that follow",
	}, nil
}

// Open implements plan.Reader.
func (r *stagedReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	cluster.NoteStrategy(ctx, smallSideFirst)
	s := &stager{planner: r.planner, ctx: ctx, run: run}
	rest := s.stage(s.settleSubqueries(r.logical))
	if s.err != nil {
		return nil, s.err
	}
	physical, err := r.planner.replan(ctx, rest, r.logical.Columns(), smallSideFirst)
	if err != nil {
		return nil, err
	}
	return run(ctx, physical)
}

// stager replaces the small parts of a logical plan by their rows. It keeps the
// first error, and from then on finds nothing small.
type stager struct {
	planner *planner
	ctx     context.Context
	run     plan.Runner
	err     error
}

var errNotSmall = errors.New("not small")

// read returns the rows of a logical plan, or errNotSmall.
func (s *stager) read(n plan.Node, without ...string) (*plan.Values, error) {
	values := &plan.Values{Output: n.Columns()}
	physical, err := s.planner.replan(s.ctx, &plan.Limit{Input: n, Count: smallRows + 1}, values.Output, without...)
	if err != nil {
		return nil, err
	}
	rows, err := s.run(s.ctx, physical)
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
func (s *stager) small(n plan.Node) (*plan.Values, bool) {
	if s.err != nil {
		return nil, false
	}
	values, err := s.read(n)
	if !errors.Is(err, errNotSmall) {
		s.err = err
	}
	return values, err == nil
}

func (s *stager) stage(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Join:
		return s.join(n)
	case *plan.GraphLookup:
		return s.graph(n)
	case *plan.Aggregate:
		return s.aggregateBeforeJoin(plan.MapInputs(n, s.stage))
	}
	return plan.MapInputs(n, s.stage)
}

// settleSubqueries runs the subqueries that read no outer row. One that fails is
// left in place, to fail only if a row needs it.
func (s *stager) settleSubqueries(n plan.Node) plan.Node {
	return plan.MapInputs(plan.MapOperands(n, s.settle), s.settleSubqueries)
}

func (s *stager) settle(e plan.Expr) plan.Expr {
	if !hasFixedSubquery(e) {
		return e
	}
	if e.Type() != value.Lambda && len(plan.FreeColumns(e)) == 0 && !plan.IsRandom(e) {
		return s.constant(e)
	}
	e = plan.MapOperands(e, s.settle)
	if subquery, ok := e.(*plan.Subquery); ok && subquery.Kind == plan.In && isFixed(subquery) {
		if values, err := s.read(subquery.Input); err == nil {
			return &plan.Subquery{Kind: plan.In, Input: values, Test: subquery.Test, Of: subquery.Of}
		}
	}
	return e
}

func (s *stager) constant(e plan.Expr) plan.Expr {
	result := plan.Assign("value", e)
	once := &plan.Extend{Input: &plan.Values{Rows: []value.Row{{}}}, Computed: []plan.Assignment{result}}
	values, err := s.read(once, smallSideFirst)
	switch {
	case err != nil:
		return e
	case values.Rows[0][0].Kind() == value.Array:
		return &plan.Subquery{Kind: plan.Scalar, Input: values, Of: e.Type()}
	}
	return &plan.Literal{Value: values.Rows[0][0], Of: e.Type()}
}
