package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/translate/plan"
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
	return &limited{Rows: input, skip: n.Offset, left: n.Count}, nil
}

type limited struct {
	plan.Rows
	skip, left int
}

func (l *limited) Next(ctx context.Context) ([]value.Row, error) {
	for l.left > 0 {
		batch, err := l.Rows.Next(ctx)
		if err != nil || len(batch) == 0 {
			return nil, err
		}
		skipped := min(l.skip, len(batch))
		taken := min(l.left, len(batch)-skipped)
		l.skip, l.left = l.skip-skipped, l.left-taken
		if taken > 0 {
			return batch[skipped : skipped+taken], nil
		}
	}
	return nil, nil
}
