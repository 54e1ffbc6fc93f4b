package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	register(func(_ context.Context, x *Execution, n *plan.Union) (plan.Rows, error) {
		return &union{x: x, waiting: n.Arms}, nil
	})
}

// union opens an arm only when the one before has ended.
type union struct {
	x       *Execution
	waiting []plan.Arm
	current plan.Rows
}

func (u *union) Next(ctx context.Context) ([]value.Row, error) {
	for {
		if u.current != nil {
			if batch, err := u.current.Next(ctx); err != nil || len(batch) > 0 {
				return batch, err
			}
			u.Close()
		}
		if len(u.waiting) == 0 {
			return nil, nil
		}
		rows, err := u.x.project(ctx, u.waiting[0].Input, u.waiting[0].Values)
		if err != nil {
			return nil, err
		}
		u.current, u.waiting = rows, u.waiting[1:]
	}
}

func (u *union) Close() {
	if u.current != nil {
		u.current.Close()
		u.current = nil
	}
}
