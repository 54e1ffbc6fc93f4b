package coordinator

import (
	"cmp"
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openRunning) }

// runner streams while its groups fit in memory. From the first group that is
// refused, it takes the rest of its input through a spillByKey.
type runner struct {
	input                   plan.Rows
	frames                  *frameMaker
	keys                    evaluators
	resetBefore, resetAfter evaluator
	// feedsBack is set if a reset reads the measures, so that no row can wait.
	feedsBack bool

	table, states *Reservation
	groups        map[string]*frame
	key           value.Row // the number of resets so far, then the keys
	hashKey       []byte
	position      int64
	refused       bool

	out     arena
	width   int
	waiting []value.Row
	spilled plan.Rows
}

func openRunning(ctx context.Context, x *Execution, n *plan.Running) (plan.Rows, error) {
	c := x.compiler(n.Columns())
	r := &runner{frames: c.frameMaker(n), keys: c.leastValues(n.Keys), groups: map[string]*frame{}, width: len(c.columns)}
	r.key = make(value.Row, 1+len(n.Keys))
	r.key[0] = value.OfLong(0)
	if n.ResetBefore != nil {
		r.resetBefore = c.expr(n.ResetBefore)
	}
	if n.ResetAfter != nil {
		reads := plan.ColumnSet{}
		reads.AddReads(n.ResetAfter)
		r.resetAfter, r.feedsBack = c.expr(n.ResetAfter), len(reads.Among(c.columns[r.width-len(n.Measures):])) > 0
	}
	if c.err != nil {
		return nil, c.err
	}
	var err error
	if r.input, err = x.Open(ctx, n.Input); err != nil {
		return nil, err
	}
	r.table, r.states = x.Pool.Reserve(), x.Pool.Reserve()
	return r, nil
}

func (r *runner) Next(ctx context.Context) ([]value.Row, error) {
	if r.refused && r.spilled == nil {
		if err := r.spillRest(ctx); err != nil {
			return nil, err
		}
	}
	if r.spilled != nil {
		return r.spilled.Next(ctx)
	}
	batch, err := r.input.Next(ctx)
	if err != nil {
		return nil, err
	}
	r.out.reset(len(batch), r.width)
	for i, row := range batch {
		out := r.out.row(r.width)
		if done, err := r.step(ctx, out, row); err != nil {
			return nil, err
		} else if !done {
			r.waiting = slices.Clone(batch[i:])
			if i == 0 {
				return r.Next(ctx)
			}
			return batch[:i], nil
		}
		batch[i] = out
	}
	return batch, nil
}

// step fills out with row and its results. If the row's group has no room it
// returns false, and has done nothing that a second call would not.
func (r *runner) step(ctx context.Context, out, row value.Row) (bool, error) {
	if err := cmp.Or(context.Cause(ctx), r.resetIf(r.resetBefore, row), r.keys.into(r.key[1:], row)); err != nil {
		return false, err
	}
	group, err := r.group()
	if group == nil {
		return false, err
	}
	r.position++
	if err := group.advance(out[copy(out, row):], row, r.position, r.states); err != nil {
		return false, err
	}
	return true, r.resetIf(r.resetAfter, out)
}

func (r *runner) group() (*frame, error) {
	r.hashKey = appendRowKey(r.hashKey[:0], r.key)
	if group := r.groups[string(r.hashKey)]; group != nil || r.refused {
		return group, nil
	}
	size := r.key.Size() + accumulatorSize*int64(len(r.frames.measures)+2)
	if r.feedsBack || len(r.keys) == 0 {
		if err := r.table.Need(size); err != nil {
			return nil, err
		}
	} else if r.refused = !r.table.Grow(size); r.refused {
		return nil, nil
	}
	group := r.frames.start()
	r.groups[string(r.hashKey)] = group
	return group, nil
}

func (r *runner) resetIf(condition evaluator, row value.Row) error {
	if condition == nil {
		return nil
	}
	holds, err := condition(row)
	if holds.IsTrue() {
		r.key[0], r.groups = value.OfLong(r.key[0].Long()+1), map[string]*frame{}
		r.table.Release()
		r.states.Release()
	}
	return err
}

func (r *runner) spillRest(ctx context.Context) error {
	spill, out := r.table.pool.newSpillByKey(len(r.key)), make(value.Row, r.width)
	add := func(row value.Row) error {
		if done, err := r.step(ctx, out, row); err != nil || done {
			return cmp.Or(err, spill.add(row, out[len(row):], nil, nil))
		}
		r.position++
		err := spill.add(row, nil, r.key, append(slices.Clip(row), value.OfLong(r.position)))
		return cmp.Or(err, r.resetIf(r.resetAfter, row))
	}
	err := plan.Drain(ctx, plan.RowsOf(r.waiting), add)
	if err == nil {
		err, r.input = plan.Drain(ctx, r.input, add), plan.RowsOf(nil)
	}
	if err != nil {
		spill.close()
		return err
	}
	r.groups = nil
	r.table.Release()
	var group *frame
	var current value.Row
	r.spilled, err = spill.finish(ctx, func(key, payload value.Row) (value.Row, error) {
		if !slices.EqualFunc(key, current, value.Equal) {
			r.states.Release()
			group, current = r.frames.start(), key
		}
		row, position := payload[:len(payload)-1], payload[len(payload)-1].Long()
		return out[len(row):], group.advance(out[len(row):], row, position, r.states)
	})
	return err
}

func (r *runner) Close() {
	r.input.Close()
	r.table.Release()
	r.states.Release()
	if r.spilled != nil {
		r.spilled.Close()
	}
}
