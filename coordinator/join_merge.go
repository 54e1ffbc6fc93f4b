package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// mergeJoin finds a join's matches within bounded memory: it sorts both sides by
// key, merges them, and sorts the matches back into the order of the inputs.
type mergeJoin struct {
	*join
	pool        *Pool
	left, right *keyedRows
	// found has rows of a left position, a right position and the right row.
	found *sorter
}

// keyedRows is one side of a mergeJoin.
type keyedRows struct {
	keys *keyer
	// byKey has rows of a key, a position and the row.
	byKey   *sorter
	inOrder *rowBuffer
	count   int64
	scratch value.Row
}

const keyedPrefix = 2

func newMergeJoin(j *join, pool *Pool, held *releases) *mergeJoin {
	side := func(keys *keyer) *keyedRows {
		s := &keyedRows{keys: keys, byKey: pool.newSorter(byPrefix(1)), inOrder: pool.newRowBuffer()}
		held.add(s.byKey.close)
		held.add(s.inOrder.close)
		return s
	}
	m := &mergeJoin{join: j, pool: pool, left: side(j.leftKeys), right: side(j.rightKeys), found: pool.newSorter(byPrefix(keyedPrefix))}
	held.add(m.found.close)
	return m
}

func (s *keyedRows) add(row value.Row, keepInOrder bool) (err error) {
	s.scratch = append(append(s.scratch[:0], value.Null, value.OfLong(s.count)), row...)
	s.count++
	keyErr := s.keys.each(row, func(key []byte) {
		s.scratch[0] = value.OfString(string(key))
		if err == nil {
			err = s.byKey.add(s.scratch)
		}
	})
	if keyErr != nil {
		return keyErr
	}
	if err != nil || !keepInOrder {
		return err
	}
	return s.inOrder.add(row)
}

func (m *mergeJoin) addRight(row value.Row) error { return m.right.add(row, m.kind.KeepsRight()) }

func (m *mergeJoin) run(ctx context.Context, x *Execution, left plan.Node) (cursor, error) {
	if err := x.each(ctx, left, func(row value.Row) error { return m.left.add(row, true) }); err != nil {
		return nil, err
	}
	if err := m.merge(ctx); err != nil {
		return nil, err
	}
	return m.output(m.left.inOrder.rows(), replay(m.found.sorted()), m.right.inOrder.rows()), nil
}

func (m *mergeJoin) merge(ctx context.Context) error {
	lefts, rights := m.left.byKey.sorted(), m.right.byKey.sorted()
	var key value.Value
	group := m.pool.newRowBuffer()
	defer func() { group.close() }()
	right, err := rights()
	for err == nil {
		var left value.Row
		if left, err = lefts(); left == nil {
			break
		}
		if !value.Equal(left[0], key) {
			group.close()
			key, group = left[0], m.pool.newRowBuffer()
		}
		for err == nil && right != nil && value.Compare(right[0], key) <= 0 {
			if value.Equal(right[0], key) {
				err = group.add(right)
			}
			if err == nil {
				right, err = rights()
			}
		}
		if err == nil {
			err = m.match(ctx, left, group.rows())
		}
	}
	return err
}

func (m *mergeJoin) match(ctx context.Context, left value.Row, group cursor) error {
	for {
		right, err := group()
		if err != nil {
			return err
		}
		if right == nil {
			return context.Cause(ctx)
		}
		ok, err := m.holds(left[keyedPrefix:], right[keyedPrefix:])
		if ok && err == nil {
			err = m.found.add(append(value.Row{left[1]}, right[1:]...))
		}
		if err != nil || (ok && m.kind.OnlyFilters()) {
			return err
		}
	}
}

// replay hands out sorted matches left row by left row. A pair that shares
// several keys was found several times, and is given once.
func replay(found cursor) matcher {
	head, err := found()
	left, last := int64(-1), int64(-1)
	next := func() (int, value.Row, error) {
		for err == nil && head != nil && head[0].Long() <= left {
			match := head
			head, err = found()
			if match[0].Long() == left && match[1].Long() != last {
				last = match[1].Long()
				return int(last), match[keyedPrefix:], err
			}
		}
		return 0, nil, err
	}
	return func(value.Row) (matches, error) {
		left, last = left+1, -1
		return next, nil
	}
}
