package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	register(openFilter)
	register(openExtend)
	register(func(ctx context.Context, x *Execution, n *plan.Project) (plan.Rows, error) {
		return x.project(ctx, n.Input, plan.Exprs(n.Keep))
	})
	register(func(_ context.Context, _ *Execution, n *plan.Values) (plan.Rows, error) {
		return plan.RowsOf(n.Rows), nil
	})
	register(func(ctx context.Context, x *Execution, n *plan.Fetch) (plan.Rows, error) {
		return n.Reader.Open(ctx, x.Open)
	})
}

func openFilter(ctx context.Context, x *Execution, n *plan.Filter) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	condition := c.expr(n.Condition)
	if c.err != nil {
		return nil, c.err
	}
	return x.stream(ctx, n.Input, func(batch []value.Row) ([]value.Row, error) {
		kept := batch[:0]
		for _, row := range batch {
			if holds, err := condition(row); err != nil {
				return nil, err
			} else if holds.IsTrue() {
				kept = append(kept, row)
			}
		}
		return kept, nil
	})
}

func openExtend(ctx context.Context, x *Execution, n *plan.Extend) (plan.Rows, error) {
	c := x.compiler(n.Columns())
	computed := c.exprs(plan.Operands(n))
	if c.err != nil {
		return nil, c.err
	}
	memory := x.Pool.Reserve()
	return x.reshapeWithin(ctx, memory, n.Input, len(c.columns), func(out, row value.Row) error {
		cells := out[copy(out, row):]
		for i, compute := range computed {
			v, err := compute(out)
			if size := v.Size(); err == nil && size >= largeValue {
				err = memory.Need(size)
			}
			cells[i] = v
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// A batch is as a rule too small to count against the budget. These sizes are not.
const (
	largeValue = 16 << 10
	largeBatch = 1 << 20
)

// project opens input with each row replaced by the values of exprs.
func (x *Execution) project(ctx context.Context, input plan.Node, exprs []plan.Expr) (plan.Rows, error) {
	c := x.compiler(input.Columns())
	values := c.exprs(exprs)
	if c.err != nil {
		return nil, c.err
	}
	return x.reshape(ctx, input, len(values), values.into)
}

// reshape opens an operator that fills one new row of some width per input row.
func (x *Execution) reshape(ctx context.Context, input plan.Node, width int, fill func(out, row value.Row) error) (plan.Rows, error) {
	return x.reshapeWithin(ctx, x.Pool.Reserve(), input, width, fill)
}

// reshapeWithin is reshape that releases memory before each batch.
func (x *Execution) reshapeWithin(ctx context.Context, memory *Reservation, input plan.Node, width int,
	fill func(out, row value.Row) error,
) (plan.Rows, error) {
	var rows arena
	reshaped, err := x.stream(ctx, input, func(batch []value.Row) ([]value.Row, error) {
		memory.Release()
		if size := int64(len(batch)*width) * value.Null.Size(); size >= largeBatch {
			if err := memory.Need(size); err != nil {
				return nil, err
			}
		}
		rows.reset(len(batch), width)
		for i, row := range batch {
			batch[i] = rows.row(width)
			if err := fill(batch[i], row); err != nil {
				return nil, err
			}
		}
		return batch, nil
	})
	if err != nil {
		return nil, err
	}
	return plan.OnClose(reshaped, memory.Release), nil
}
