package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openExpand) }

func openExpand(ctx context.Context, x *Execution, n *plan.Expand) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	source := c.expr(n.Value)
	if c.err != nil {
		return nil, c.err
	}
	input, err := x.Open(ctx, n.Input)
	if err != nil {
		return nil, err
	}
	return &expander{Rows: input, node: n, source: source}, nil
}

// expander keeps its batches small however many items a row has.
type expander struct {
	plan.Rows
	node    *plan.Expand
	source  evaluator
	waiting []value.Row
	row     value.Row
	items   []value.Value // of row, still to go
	batch   []value.Row
}

func (e *expander) Next(ctx context.Context) ([]value.Row, error) {
	e.batch = e.batch[:0]
	for len(e.batch) < plan.BatchSize {
		var err error
		switch {
		case len(e.items) > 0:
			e.batch, e.items = append(e.batch, slices.Concat(e.row, e.items[:1])), e.items[1:]
		case len(e.waiting) > 0:
			e.row, e.waiting = e.waiting[0], e.waiting[1:]
			e.items, err = e.itemsOf(e.row)
		case len(e.batch) > 0:
			return e.batch, nil // it shares memory with the input's batch
		default:
			if e.waiting, err = e.Rows.Next(ctx); len(e.waiting) == 0 {
				return nil, err
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return e.batch, context.Cause(ctx)
}

func (e *expander) itemsOf(row value.Row) ([]value.Value, error) {
	v, err := e.source(row)
	var items []value.Value
	if v.Kind() == value.Array {
		items = v.Items()
	} else if !v.IsNull() {
		items = []value.Value{v}
	}
	if len(items) == 0 && (e.node.KeepEmpty || (e.node.KeepNull && v.IsNull())) {
		items = []value.Value{value.Null}
	}
	if e.node.Limit > 0 {
		items = items[:min(len(items), e.node.Limit)]
	}
	return items, err
}
