package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openJoin) }

// join hashes the right rows and streams the left ones past them. If the right
// rows outgrow their memory, it merges both sides on disk instead.
type join struct {
	kind                plan.JoinKind
	leftWidth           int
	leftKeys, rightKeys *keyer
	on                  evaluator
	// pair is the left and the right row being compared.
	pair value.Row
}

// matcher returns the right rows that match a left row, with their positions in
// the right input. It is called for each left row in turn.
type matcher func(left value.Row) (matches, error)

// matches yields a nil row at the end.
type matches func() (position int, right value.Row, err error)

func openJoin(ctx context.Context, x *Execution, n *plan.Join) (_ plan.Rows, err error) {
	left, right := n.Left.Columns(), n.Right.Columns()
	keys, c := plan.KeysOf(n.On, right), x.compiler(slices.Concat(left, right))
	j := &join{kind: n.Kind, leftWidth: len(left), on: c.expr(n.On), pair: make(value.Row, len(c.columns))}
	j.leftKeys = c.keyer(keys, outerSide)
	c.columns = right
	j.rightKeys = c.keyer(keys, innerSide)
	if c.err != nil {
		return nil, c.err
	}
	var held releases
	defer func() {
		if err != nil {
			held.all()
		}
	}()
	index, onDisk, err := j.build(ctx, x, n.Right, &held)
	if err != nil {
		return nil, err
	}
	if onDisk != nil {
		next, err := onDisk.run(ctx, x, n.Left)
		return batched(next, held.all), err
	}
	if len(index.rows) == 0 && !n.Kind.KeepsLeft() {
		return batched(cursorOver(nil), held.all), nil
	}
	rows, err := x.Open(ctx, n.Left)
	if err != nil {
		return nil, err
	}
	held.add(rows.Close)
	return batched(j.output(clonesOf(ctx, rows), j.probe(ctx, index), cursorOver(index.rows)), held.all), nil
}

// releases collects what an operator must give back.
type releases []func()

func (r *releases) add(release func()) { *r = append(*r, release) }

func (r *releases) all() {
	for _, release := range *r {
		release()
	}
}

// build reads the right side into an index or, if that grows too large, onto disk.
func (j *join) build(ctx context.Context, x *Execution, right plan.Node, held *releases) (*keyIndex, *mergeJoin, error) {
	index, memory := &keyIndex{}, x.Pool.Reserve()
	held.add(memory.Release)
	var onDisk *mergeJoin
	err := x.each(ctx, right, func(row value.Row) error {
		if onDisk != nil {
			return onDisk.addRight(row)
		}
		size, err := index.add(row, j.rightKeys)
		if err != nil || memory.Grow(size) {
			return err
		}
		memory.Release()
		onDisk = newMergeJoin(j, x.Pool, held)
		for i, row := range index.rows {
			if err := onDisk.addRight(row); err != nil {
				return err
			}
			index.rows[i] = nil
		}
		index = nil
		return nil
	})
	return index, onDisk, err
}

func (j *join) holds(left, right value.Row) (bool, error) {
	copy(j.pair[copy(j.pair, left):], right)
	result, err := j.on(j.pair)
	return result.IsTrue(), err
}

func (j *join) probe(ctx context.Context, index *keyIndex) matcher {
	var left value.Row
	var waiting []int
	next := func() (int, value.Row, error) {
		for len(waiting) > 0 {
			at := waiting[0]
			waiting = waiting[1:]
			if ok, err := j.holds(left, index.rows[at]); ok || err != nil {
				return at, index.rows[at], err
			}
		}
		return 0, nil, context.Cause(ctx)
	}
	return func(row value.Row) (_ matches, err error) {
		left = row
		waiting, err = index.candidates(row, j.leftKeys)
		return next, err
	}
}

// joined makes the rows of a join from the matches of each left row.
type joined struct {
	*join
	lefts, rights cursor
	matchesOf     matcher

	left      value.Row
	matches   matches // nil between left rows
	matched   bool
	leftEnded bool
	// used marks the right rows that have matched, and position counts those passed.
	used     []bool
	position int
}

func (j *join) output(lefts cursor, matchesOf matcher, rights cursor) cursor {
	return (&joined{join: j, lefts: lefts, rights: rights, matchesOf: matchesOf}).next
}

func (j *joined) next() (row value.Row, err error) {
	for !j.leftEnded && row == nil && err == nil {
		if j.matches != nil {
			row, err = j.nextOfLeft()
		} else if j.left, err = j.lefts(); j.left != nil {
			j.matches, err = j.matchesOf(j.left)
			j.matched = false
		} else {
			j.leftEnded = true
		}
	}
	if row != nil || err != nil || !j.kind.KeepsRight() {
		return row, err
	}
	return j.nextUnusedRight()
}

// nextOfLeft returns the next row that the current left row yields, if any.
func (j *joined) nextOfLeft() (value.Row, error) {
	position, right, err := j.matches()
	if err != nil {
		return nil, err
	}
	if right == nil || j.kind.OnlyFilters() {
		j.matches = nil
	}
	switch {
	case j.kind.OnlyFilters() && (right != nil) == (j.kind == plan.SemiJoin):
		return j.left, nil
	case j.kind.OnlyFilters(), right == nil && (j.matched || !j.kind.KeepsLeft()):
		return nil, nil
	case right != nil && j.kind.KeepsRight():
		j.used = append(j.used, make([]bool, max(position+1-len(j.used), 0))...)
		j.used[position] = true
	}
	j.matched = true
	return j.row(j.left, right), nil
}

func (j *joined) nextUnusedRight() (value.Row, error) {
	for {
		right, err := j.rights()
		if right == nil {
			return nil, err
		}
		if j.position++; j.position > len(j.used) || !j.used[j.position-1] {
			return j.row(nil, right), nil
		}
	}
}

func (j *join) row(left, right value.Row) value.Row {
	return sideBySide(left, right, j.leftWidth, len(j.pair))
}
