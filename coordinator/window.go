package coordinator

import (
	"context"

	"pplproxy/plan"
)

func init() {
	register(func(ctx context.Context, x *Execution, n *plan.Window) (plan.Rows, error) {
		return x.openTwice(ctx, n.Input, func(rows plan.Node) *plan.Annotate { return n.Over(rows, rows) })
	})
	register(func(ctx context.Context, x *Execution, n *plan.GroupRank) (plan.Rows, error) {
		return x.openTwice(ctx, n.Input, n.Over)
	})
	register(func(_ context.Context, _ *Execution, n *replayed) (plan.Rows, error) {
		return batched(n.buffer.rows(), func() {}), nil
	})
}

// replayed is a leaf over rows that an operator has kept.
type replayed struct {
	columns []*plan.Column
	buffer  *rowBuffer
}

// Columns implements plan.Node.
func (n *replayed) Columns() []*plan.Column { return n.columns }

// openTwice keeps the rows of input, to aggregate them and read them again beside the groups.
func (x *Execution) openTwice(ctx context.Context, input plan.Node, over func(plan.Node) *plan.Annotate) (plan.Rows, error) {
	kept := &replayed{columns: input.Columns(), buffer: x.Pool.newRowBuffer()}
	err := x.each(ctx, input, kept.buffer.add)
	var rows plan.Rows
	if err == nil {
		rows, err = x.Open(ctx, over(kept))
	}
	if err != nil {
		kept.buffer.close()
		return nil, err
	}
	return plan.OnClose(rows, kept.buffer.close), nil
}
