package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	register(func(ctx context.Context, x *Execution, n *plan.Sort) (plan.Rows, error) { return x.sortTop(ctx, n, 0) })
}

// sortTop sorts. If top is positive, only so many first rows need be right.
func (x *Execution) sortTop(ctx context.Context, n *plan.Sort, top int) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	keys := c.sortKeys(n.Keys)
	if c.err != nil {
		return nil, c.err
	}
	s := x.Pool.newSorter(byKeys(n.Keys))
	s.top = top
	keyed := make(value.Row, len(keys)+len(c.columns))
	err := x.each(ctx, n.Input, func(row value.Row) error {
		copy(keyed[len(keys):], row)
		if err := keys.into(keyed, row); err != nil {
			return err
		}
		return s.add(keyed)
	})
	if err != nil {
		s.close()
		return nil, err
	}
	return batched(withoutPrefix(len(keys), s.sorted()), s.close), nil
}

// sortKeys compiles keys, reducing a multi-valued one to the value it sorts by.
func (c *compiler) sortKeys(keys []plan.SortKey) evaluators {
	compiled := make(evaluators, len(keys))
	for i, key := range keys {
		whole := key.Value.Type() == value.Array
		compiled[i] = c.then(key.Value, func(v value.Value) value.Value {
			if whole || v.Kind() != value.Array {
				return v
			}
			first := value.Null
			for element := range v.Elements() {
				if first.IsNull() || (value.Compare(element, first) > 0) == key.Descending {
					first = element
				}
			}
			return first
		})
	}
	return compiled
}

// byKeys orders rows that start with the values of keys.
func byKeys(keys []plan.SortKey) func(a, b value.Row) int {
	return func(a, b value.Row) int {
		for i := range keys {
			if order := value.Compare(a[i], b[i]); order != 0 && keys[i].Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	}
}
