package coordinator

import (
	"context"

	"pplproxy/plan"
)

func init() { register(openLimit) }

func openLimit(ctx context.Context, x *Execution, n *plan.Limit) (plan.Rows, error) {
	var input plan.Rows
	var err error
	if sort, ok := n.Input.(*plan.Sort); ok {
		input, err = x.sortTop(ctx, sort, n.Offset+n.Count)
	} else {
		input, err = x.Open(ctx, n.Input)
	}
	if err != nil {
		return nil, err
	}
	return plan.LimitRows(input, n.Offset, n.Count), nil
}
