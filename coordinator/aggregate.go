package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openAggregate) }

// grouper aggregates in a hash table. Once memory is refused, the rows of groups
// that are not in the table yet are sorted by key, and aggregated one group at a
// time at the end.
type grouper struct {
	keys     []plan.Assignment
	measures measures
	groups   map[string]*group
	table    *Reservation // for the groups themselves
	states   *Reservation // for what their accumulators keep
	overflow *sorter
	hashKey  []byte
	keyed    value.Row
}

type group struct {
	key   value.Row
	state []function.Accumulator
}

func openAggregate(ctx context.Context, x *Execution, n *plan.Aggregate) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	g := &grouper{keys: n.Keys, measures: c.measures(n.Measures), groups: map[string]*group{}}
	var keys evaluators
	for _, key := range n.Keys {
		keys = append(keys, c.expr(key.Value))
	}
	if c.err != nil {
		return nil, c.err
	}
	input, err := x.Open(ctx, n.Input)
	if err != nil {
		return nil, err
	}
	g.table, g.states = x.Pool.Reserve(), x.Pool.Reserve()
	if len(keys) == 0 {
		g.groups[""] = &group{state: g.measures.start()}
	}
	if steps, ok := x.stepsBelow(input, plan.Operands(n)...); ok {
		operands, columns, measures := operandsFirst(n)
		steps.project(c.columns, operands)
		g.measures = x.compiler(columns).measures(measures)
		err = g.addBlocks(ctx, input.(*blockReader))
	} else {
		err = g.addRows(ctx, input, keys)
	}
	if err != nil {
		g.close()
		return nil, err
	}
	return batched(g.results(), g.close), nil
}

func (g *grouper) addRows(ctx context.Context, input plan.Rows, keys evaluators) error {
	key := make(value.Row, len(keys))
	return plan.Drain(ctx, input, func(row value.Row) error {
		if err := keys.into(key, row); err != nil {
			return err
		}
		return forEachKey(g.keys, key, 0, func(key value.Row) error { return g.add(key, row) })
	})
}

// forEachKey calls visit with each distinct value of the multi-valued keys from i on.
// The keys are the leading cells of a row, and any others pass as they are.
func forEachKey(keys []plan.Assignment, cells value.Row, i int, visit func(value.Row) error) error {
	for ; i < len(keys); i++ {
		if cells[i].Kind() != value.Array || keys[i].Column.Of == value.Array {
			continue
		}
		values := value.Distinct(cells[i])
		if len(values) == 0 {
			values = []value.Value{value.Null}
		}
		each := slices.Clone(cells)
		for _, each[i] = range values {
			if err := forEachKey(keys, each, i+1, visit); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(cells)
}

func (g *grouper) add(key, row value.Row) error {
	_, err := g.addTo(key, row)
	return err
}

// addTo is add that returns the row's group, if that is in the table.
func (g *grouper) addTo(key, row value.Row) (*group, error) {
	g.hashKey = appendRowKey(g.hashKey[:0], key)
	found := g.groups[string(g.hashKey)]
	if found == nil {
		size := 2*key.Size() + accumulatorSize*int64(len(g.measures)+1)
		if g.overflow == nil && !g.table.Grow(size) {
			g.overflow = g.table.pool.newSorter(byPrefix(len(key)))
		}
		if g.overflow != nil {
			g.keyed = append(append(g.keyed[:0], key...), row...)
			return nil, g.overflow.add(g.keyed)
		}
		found = &group{key: key.Clone(), state: g.measures.start()}
		g.groups[string(g.hashKey)] = found
	}
	return found, g.fold(found.state, row, g.states)
}

func appendRowKey(hashKey []byte, key value.Row) []byte {
	for _, v := range key {
		hashKey = value.AppendKey(hashKey, v)
	}
	return hashKey
}

func (g *grouper) fold(state []function.Accumulator, row value.Row, memory *Reservation) error {
	grown, err := g.measures.add(state, row)
	if err != nil || grown == 0 {
		return err
	}
	return memory.Need(grown)
}

func (g *grouper) results() cursor {
	order := byPrefix(len(g.keys))
	groups := g.inOrder(order)
	hashed := func() (value.Row, error) {
		if len(groups) == 0 {
			return nil, nil
		}
		first := groups[0]
		groups = groups[1:]
		return withResults(first.key, first.state)
	}
	if g.overflow == nil {
		return hashed
	}
	return merge(order, hashed, g.sortedGroups(g.overflow.sorted(), order))
}

// rankedGroup lets most comparisons of many groups stay within one array.
type rankedGroup struct {
	rank value.Abbreviation
	*group
}

func (g *grouper) inOrder(order func(a, b value.Row) int) []rankedGroup {
	groups := make([]rankedGroup, 0, len(g.groups))
	for _, found := range g.groups {
		ranked := rankedGroup{group: found}
		if len(found.key) > 0 {
			ranked.rank = value.Abbreviate(found.key[0])
		}
		groups = append(groups, ranked)
	}
	slices.SortFunc(groups, func(a, b rankedGroup) int {
		if known := a.rank.Compare(b.rank); known != 0 {
			return known
		}
		return order(a.key, b.key)
	})
	return groups
}

func (g *grouper) sortedGroups(next cursor, order func(a, b value.Row) int) cursor {
	row, err := next()
	return func() (value.Row, error) {
		if row == nil {
			return nil, err
		}
		memory := g.table.pool.Reserve()
		defer memory.Release()
		key, state := row[:len(g.keys)], g.measures.start()
		for ; row != nil && order(key, row) == 0; row, err = next() {
			if err := g.fold(state, row[len(key):], memory); err != nil {
				return nil, err
			}
		}
		if err != nil {
			return nil, err
		}
		return withResults(key, state)
	}
}

func (g *grouper) close() {
	g.table.Release()
	g.states.Release()
	if g.overflow != nil {
		g.overflow.close()
	}
}
