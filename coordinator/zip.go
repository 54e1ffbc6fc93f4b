package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openZip) }

func openZip(ctx context.Context, x *Execution, n *plan.Zip) (plan.Rows, error) {
	left, err := x.Open(ctx, n.Left)
	if err != nil {
		return nil, err
	}
	right, err := x.Open(ctx, n.Right)
	if err != nil {
		left.Close()
		return nil, err
	}
	lefts, rights := clonesOf(ctx, left), clonesOf(ctx, right)
	leftWidth, width := len(n.Left.Columns()), len(n.Columns())
	next := func() (value.Row, error) {
		l, err := lefts()
		if err != nil {
			return nil, err
		}
		r, err := rights()
		if err != nil || (l == nil && r == nil) {
			return nil, err
		}
		return sideBySide(l, r, leftWidth, width), nil
	}
	return batched(next, func() { left.Close(); right.Close() }), nil
}

// sideBySide pads a missing side with nulls.
func sideBySide(left, right value.Row, leftWidth, width int) value.Row {
	row := make(value.Row, width)
	copy(row, left)
	copy(row[leftWidth:], right)
	return row
}
