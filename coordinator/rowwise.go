package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/translate/plan"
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
	return x.reshape(ctx, n.Input, len(c.columns), func(out, row value.Row) error {
		return computed.into(out[copy(out, row):], out)
	})
}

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
	var rows arena
	return x.stream(ctx, input, func(batch []value.Row) ([]value.Row, error) {
		rows.reset(len(batch), width)
		for i, row := range batch {
			batch[i] = rows.row(width)
			if err := fill(batch[i], row); err != nil {
				return nil, err
			}
		}
		return batch, nil
	})
}
