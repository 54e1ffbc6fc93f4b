package coordinator

import (
	"context"
	"errors"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	registerExpr(compileSubquery)
	register(openIndexed)
}

// subqueries is what the subqueries of one operator keep from row to row.
type subqueries struct {
	ctx context.Context // of the operator, since evaluators take none
	// held is for what must not be read twice, and remembered for what may be
	// worked out again.
	held, remembered *Reservation
	indexes          map[*plan.Indexed]*keyIndex
	memos            map[*plan.Subquery]*memo
}

// memo holds a subquery's answers by the values that it reads of the outer row.
type memo struct {
	outer   []*plan.Column
	answers map[string]*answer
}

// answer is the value of a scalar or exists subquery, or the rows of an in.
type answer struct {
	value value.Value
	rows  keyIndex
}

// withSubqueries opens an operator whose expressions hold subqueries.
func (x *Execution) withSubqueries(ctx context.Context, n plan.Node) (plan.Rows, error) {
	s := &subqueries{
		ctx: ctx, held: x.Pool.Reserve(), remembered: x.Pool.Reserve(),
		indexes: map[*plan.Indexed]*keyIndex{}, memos: map[*plan.Subquery]*memo{},
	}
	inner := *x
	inner.subqueries = s
	rows, err := inner.open(ctx, n)
	if err != nil {
		s.release()
		return nil, err
	}
	return plan.OnClose(rows, s.release), nil
}

func (s *subqueries) release() {
	s.held.Release()
	s.remembered.Release()
}

func compileSubquery(c *compiler, e *plan.Subquery) evaluator {
	s := c.x.subqueries
	if s == nil {
		return c.fail(diag.New(diag.Semantic, "a subquery cannot stand here"))
	}
	m := s.memos[e]
	if m == nil {
		m = &memo{outer: plan.FreeColumns(e.Input), answers: map[string]*answer{}}
		s.memos[e] = m
	}
	outer, cells := c.exprs(plan.Exprs(m.outer)), make(value.Row, len(m.outer))
	x := c.x.binding(m.outer, cells)
	if len(m.outer) > 0 {
		x.Observe = nil // a profile would grow with every outer row
	}
	var in *membership
	if e.Kind == plan.In {
		in = c.membership(e)
	}
	var key []byte
	return func(row value.Row) (value.Value, error) {
		err := outer.into(cells, row)
		key = key[:0]
		for _, cell := range cells {
			key = value.AppendKey(append(key, byte(cell.Kind())), cell)
		}
		a := m.answers[string(key)]
		if a == nil && err == nil {
			a, err = s.answer(x, e, in, string(key))
		}
		switch {
		case err != nil:
			return value.Null, err
		case in != nil:
			return in.test(row, &a.rows)
		}
		return a.value, nil
	}
}

// errEnough stops reading once the answer is known.
var errEnough = errors.New("enough rows")

// answer runs a subquery for the outer row bound in x, and remembers the result.
func (s *subqueries) answer(x *Execution, e *plan.Subquery, in *membership, key string) (*answer, error) {
	m, a, count := s.memos[e], &answer{}, 0
	if e.Kind == plan.Exists {
		a.value = value.OfBool(false)
	}
	memory := s.held
	if len(m.outer) > 0 {
		memory = x.Pool.Reserve()
		defer memory.Release()
	}
	err := x.each(s.ctx, e.Input, func(row value.Row) error {
		switch count++; {
		case e.Kind == plan.In:
			return a.rows.hold(row, in.innerKeys, memory)
		case e.Kind == plan.Exists:
			a.value = value.OfBool(true)
			return errEnough
		case count > 1:
			return diag.New(diag.Evaluation, "a subquery used as a value returned more than one row").Hint("aggregate its rows, or keep only the first")
		}
		a.value = row[0].Clone()
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	if len(m.outer) == 0 || s.remembered.Grow(memory.held+a.value.Size()+int64(len(key))+2*bucketOverhead) {
		m.answers[key] = a
	}
	return a, nil
}

// membership decides an in subquery for one outer row.
type membership struct {
	innerKeys, outerKeys *keyer
	matches              evaluator
	pair                 value.Row
	outerWidth           int
}

func (c *compiler) membership(e *plan.Subquery) *membership {
	inner := e.Input.Columns()
	keys, both := plan.KeysOf(e.Test, inner), c.x.compiler(slices.Concat(c.columns, inner))
	in := &membership{
		outerKeys: both.keyer(keys, outerSide), matches: both.expr(e.Test),
		pair: make(value.Row, len(both.columns)), outerWidth: len(c.columns),
	}
	both.columns = inner
	in.innerKeys = both.keyer(keys, innerSide)
	if both.err != nil {
		c.fail(both.err)
	}
	return in
}

func (in *membership) test(row value.Row, index *keyIndex) (value.Value, error) {
	copy(in.pair[:in.outerWidth], row)
	compare := func(at int) (value.Value, error) {
		copy(in.pair[in.outerWidth:], index.rows[at])
		return in.matches(in.pair)
	}
	candidates, err := index.candidates(row, in.outerKeys)
	hasKey := false
	if err == nil {
		err = in.outerKeys.each(row, func([]byte) { hasKey = true })
	}
	if err != nil {
		return value.Null, err
	}
	for _, at := range candidates {
		if result, err := compare(at); err != nil || result.IsTrue() {
			return result, err
		}
	}
	// Only a null on one side or the other can leave the answer unknown.
	unsure := len(index.keyless)
	if !hasKey {
		unsure = len(index.rows)
	}
	for at := range unsure {
		if hasKey {
			at = index.keyless[at]
		}
		if result, err := compare(at); err != nil || result.IsNull() {
			return value.Null, err
		}
	}
	return value.OfBool(false), nil
}

func openIndexed(ctx context.Context, x *Execution, n *plan.Indexed) (plan.Rows, error) {
	s, c := x.subqueries, x.compiler(n.Columns())
	outerKeys, index := c.keyer(n.Keys, outerSide), s.indexes[n]
	if index == nil {
		innerKeys := c.keyer(n.Keys, innerSide)
		index = (&keyIndex{})
		if c.err == nil {
			c.err = x.each(ctx, n.Input, func(row value.Row) error { return index.hold(row, innerKeys, s.held) })
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	s.indexes[n] = index
	found, err := index.candidates(nil, outerKeys)
	found = slices.Clone(found)
	next := func() (row value.Row, _ error) {
		if len(found) > 0 {
			row, found = index.rows[found[0]], found[1:]
		}
		return row, nil
	}
	return batched(next, func() {}), err
}
