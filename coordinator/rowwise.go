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
		rows, err := n.Reader.Open(ctx, x.Open)
		if err != nil {
			return nil, err
		}
		return x.readBlocks(rows, len(n.Output)), nil
	})
}

func openFilter(ctx context.Context, x *Execution, n *plan.Filter) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	condition := c.expr(n.Condition)
	if c.err != nil {
		return nil, c.err
	}
	input, err := x.Open(ctx, n.Input)
	if err != nil {
		return nil, err
	}
	if steps, ok := x.stepsBelow(input, n.Condition); ok {
		steps.filter(c.columns, n.Condition)
		return input, nil
	}
	return &streamed{Rows: input, step: func(batch []value.Row) ([]value.Row, error) {
		kept := batch[:0]
		for _, row := range batch {
			if holds, err := condition(row); err != nil {
				return nil, err
			} else if holds.IsTrue() {
				kept = append(kept, row)
			}
		}
		return kept, nil
	}}, nil
}

func openExtend(ctx context.Context, x *Execution, n *plan.Extend) (plan.Rows, error) {
	c := x.compiler(n.Columns())
	computed := c.exprs(plan.Operands(n))
	if c.err != nil {
		return nil, c.err
	}
	input, err := x.Open(ctx, n.Input)
	if err != nil {
		return nil, err
	}
	if steps, ok := x.stepsBelow(input, plan.Operands(n)...); ok {
		steps.extend(n.Input.Columns(), n.Computed)
		return input, nil
	}
	memory := x.Pool.Reserve()
	return reshaped(input, memory, len(c.columns), func(out, row value.Row) error {
		cells := out[copy(out, row):]
		for i, compute := range computed {
			v, err := compute(out)
			if err == nil {
				err = needIfLarge(memory, v)
			}
			cells[i] = v
			if err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// A batch is as a rule too small to count against the budget. These sizes are not.
const (
	largeValue = 16 << 10
	largeBatch = 1 << 20
)

func needIfLarge(memory *Reservation, v value.Value) error {
	if size := v.Size(); size >= largeValue {
		return memory.Need(size)
	}
	return nil
}

// project opens input with each row replaced by the values of exprs.
func (x *Execution) project(ctx context.Context, input plan.Node, exprs []plan.Expr) (plan.Rows, error) {
	c := x.compiler(input.Columns())
	values := c.exprs(exprs)
	if c.err != nil {
		return nil, c.err
	}
	rows, err := x.Open(ctx, input)
	if err != nil {
		return nil, err
	}
	if steps, ok := x.stepsBelow(rows, exprs...); ok {
		steps.project(c.columns, exprs)
		return rows, nil
	}
	return reshaped(rows, x.Pool.Reserve(), len(values), values.into), nil
}

// reshape opens an operator that fills one new row of some width per input row.
func (x *Execution) reshape(ctx context.Context, input plan.Node, width int, fill func(out, row value.Row) error) (plan.Rows, error) {
	rows, err := x.Open(ctx, input)
	if err != nil {
		return nil, err
	}
	return reshaped(rows, x.Pool.Reserve(), width, fill), nil
}

// reshaped is reshape for an open input. It releases memory before each batch.
func reshaped(input plan.Rows, memory *Reservation, width int, fill func(out, row value.Row) error) plan.Rows {
	var rows arena
	step := func(batch []value.Row) ([]value.Row, error) {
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
	}
	return plan.OnClose(&streamed{Rows: input, step: step}, memory.Release)
}
