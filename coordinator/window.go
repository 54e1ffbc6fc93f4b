package coordinator

import (
	"context"

	"pplproxy/translate/plan"
)

func init() {
	register(openWindow)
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

// openWindow keeps its input, aggregates it, and reads it again beside the groups.
func openWindow(ctx context.Context, x *Execution, n *plan.Window) (plan.Rows, error) {
	kept := &replayed{columns: n.Input.Columns(), buffer: x.Pool.newRowBuffer()}
	err := x.each(ctx, n.Input, kept.buffer.add)
	var rows plan.Rows
	if err == nil {
		rows, err = x.Open(ctx, n.Over(kept, kept))
	}
	if err != nil {
		kept.buffer.close()
		return nil, err
	}
	return plan.OnClose(rows, kept.buffer.close), nil
}
