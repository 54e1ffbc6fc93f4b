package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openAnnotate) }

// annotator holds the groups in a hash table. Those for which memory is refused go
// to disk, and are merged with the rows that need them, sorted by key.
type annotator struct {
	keys     evaluators
	key      value.Row
	hashKey  []byte
	width    int // of a group's results
	memory   *Reservation
	table    map[string]value.Row
	overflow *rowBuffer
}

func openAnnotate(ctx context.Context, x *Execution, n *plan.Annotate) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	a := &annotator{keys: c.leastValues(n.Keys), key: make(value.Row, len(n.Keys)), width: len(n.Output), table: map[string]value.Row{}}
	if c.err != nil {
		return nil, c.err
	}
	a.memory = x.Pool.Reserve()
	rows, err := x.project(ctx, n.Groups, slices.Concat(n.GroupKeys, plan.Exprs(n.Output)))
	if err == nil {
		err = plan.Drain(ctx, rows, a.addGroup)
	}
	switch {
	case err != nil:
	case a.overflow == nil:
		rows, err = x.reshape(ctx, n.Input, len(c.columns)+a.width, func(out, row value.Row) error {
			results, err := a.held(row)
			clear(out[copy(out, row):])
			copy(out[len(row):], results)
			return err
		})
	default:
		rows, err = a.merged(ctx, x, n.Input)
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return plan.OnClose(rows, a.close), nil
}

// leastValues compiles keys, reducing a multi-valued one to its least value.
func (c *compiler) leastValues(keys []plan.Expr) evaluators {
	ascending := make([]plan.SortKey, len(keys))
	for i, key := range keys {
		ascending[i].Value = key
	}
	return c.sortKeys(ascending)
}

func (a *annotator) addGroup(group value.Row) error {
	if a.overflow == nil && !a.memory.Grow(2*group.Size()) {
		a.overflow = a.memory.pool.newRowBuffer()
	}
	if a.overflow != nil {
		return a.overflow.add(group)
	}
	a.table[string(appendRowKey(nil, group[:len(a.key)]))] = group[len(a.key):].Clone()
	return nil
}

// held returns the results of row's group if the table has them, and sets a.key.
func (a *annotator) held(row value.Row) (value.Row, error) {
	err := a.keys.into(a.key, row)
	a.hashKey = appendRowKey(a.hashKey[:0], a.key)
	return a.table[string(a.hashKey)], err
}

func (a *annotator) merged(ctx context.Context, x *Execution, input plan.Node) (plan.Rows, error) {
	spill := x.Pool.newSpillByKey(len(a.key))
	err := x.each(ctx, input, func(row value.Row) error {
		results, err := a.held(row)
		if err != nil {
			return err
		}
		return spill.add(row, results, a.key, nil)
	})
	if err != nil {
		spill.close()
		return nil, err
	}
	order, groups := byPrefix(len(a.key)), a.overflow.rows()
	var group value.Row
	return spill.finish(ctx, func(key, _ value.Row) (value.Row, error) {
		for group == nil || order(group, key) < 0 {
			next, err := groups()
			if next == nil {
				return make(value.Row, a.width), err
			}
			group = next
		}
		if order(group, key) > 0 {
			return make(value.Row, a.width), nil
		}
		return group[len(key):], nil
	})
}

func (a *annotator) close() {
	a.memory.Release()
	if a.overflow != nil {
		a.overflow.close()
	}
}
