// Package coordinator runs the parts of a plan that the cluster cannot. It can
// run any plan over plain scans, so it is also the reference that pushdown is
// tested against.
//
// Operators pull batches of rows. A batch is valid until the next call to Next;
// an operator that keeps rows reserves memory and clones them. When a
// reservation is refused it spills or fails, and never truncates.
//
// Over a source of plan.Blocks, filters and computed columns run on all cores,
// with the same evaluators and the same results; see blocks.go.
//
// An operator is one file, which registers how its node opens. Start reading at
// operator.go.
package coordinator

import (
	"context"
	"fmt"
	"reflect"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Execution runs the plans of one query.
type Execution struct {
	Env  *function.Env
	Pool *Pool
	// Observe, if set, stands between each node and its reader, for profiling.
	Observe func(ctx context.Context, n plan.Node, open plan.Runner) (plan.Rows, error)

	// bound holds the columns that come from outside the row: lambda parameters,
	// and the outer row of a correlated subquery.
	bound map[*plan.Column]*value.Value
	// subqueries is set in and below an operator whose expressions hold one.
	subqueries *subqueries
}

var operators = map[reflect.Type]func(context.Context, *Execution, plan.Node) (plan.Rows, error){}

// register adds an operator. A blocking one does its work in open. On an error,
// open closes whatever it opened.
func register[N plan.Node](open func(context.Context, *Execution, N) (plan.Rows, error)) {
	operators[reflect.TypeFor[N]()] = func(ctx context.Context, x *Execution, n plan.Node) (plan.Rows, error) {
		return open(ctx, x, n.(N))
	}
}

// Open starts a plan. It is a plan.Runner.
func (x *Execution) Open(ctx context.Context, n plan.Node) (plan.Rows, error) {
	if x.Observe != nil {
		return x.Observe(ctx, n, x.open)
	}
	return x.open(ctx, n)
}

func (x *Execution) open(ctx context.Context, n plan.Node) (plan.Rows, error) {
	if x.subqueries == nil && plan.HasSubquery(n) {
		return x.withSubqueries(ctx, n)
	}
	open, ok := operators[reflect.TypeOf(n)]
	if !ok {
		return nil, fmt.Errorf("no operator for %T", n)
	}
	return open(ctx, x, n)
}

// each runs a plan to its end.
func (x *Execution) each(ctx context.Context, n plan.Node, each func(value.Row) error) error {
	rows, err := x.Open(ctx, n)
	if err != nil {
		return err
	}
	return plan.Drain(ctx, rows, each)
}

// stream opens an operator that turns each batch into another, perhaps empty one.
func (x *Execution) stream(ctx context.Context, input plan.Node, step func([]value.Row) ([]value.Row, error)) (plan.Rows, error) {
	rows, err := x.Open(ctx, input)
	if err != nil {
		return nil, err
	}
	return &streamed{Rows: rows, step: step}, nil
}

type streamed struct {
	plan.Rows
	step func([]value.Row) ([]value.Row, error)
}

func (s *streamed) Next(ctx context.Context) ([]value.Row, error) {
	for {
		batch, err := s.Rows.Next(ctx)
		if err != nil || len(batch) == 0 {
			return nil, err
		}
		if batch, err = s.step(batch); err != nil || len(batch) > 0 {
			return batch, err
		}
	}
}

// arena hands out the rows of one batch from one reused allocation.
type arena struct{ cells []value.Value }

func (a *arena) reset(rows, width int) {
	if cap(a.cells) < rows*width || a.cells == nil {
		a.cells = make([]value.Value, 0, rows*width)
	}
	a.cells = a.cells[:0]
}

func (a *arena) row(width int) value.Row {
	start := len(a.cells)
	a.cells = a.cells[:start+width]
	return a.cells[start : start+width : start+width]
}
