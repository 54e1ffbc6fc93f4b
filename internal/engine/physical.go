package engine

import (
	"context"

	"pplproxy/translate/plan"
)

// Physical plans a logical plan as a part of this query, for a reader to run.
func (q *Query) Physical(ctx context.Context, root plan.Node) (plan.Node, error) {
	pushed, err := q.push(ctx, root)
	if err != nil {
		return nil, err
	}
	return pushed.Root, nil
}
