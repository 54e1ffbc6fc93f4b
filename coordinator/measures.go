package coordinator

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// measures are compiled aggregate calls.
type measures []measure

type measure struct {
	start  func() function.Accumulator
	where  evaluator
	args   evaluators
	values value.Row
}

// accumulatorSize is a typical empty accumulator, in bytes.
const accumulatorSize = 64

func (c *compiler) measures(list []plan.Measure) measures {
	compiled := make(measures, len(list))
	for i, m := range list {
		start, err := m.Fn.Prepare(c.x.Env, plan.SiteOf(m.Args, m.Column.Of))
		if err != nil {
			c.fail(err)
		}
		compiled[i] = measure{start: start, args: c.exprs(m.Args), values: make(value.Row, len(m.Args))}
		if m.Where != nil {
			compiled[i].where = c.expr(m.Where)
		}
	}
	return compiled
}

func (list measures) start() []function.Accumulator {
	state := make([]function.Accumulator, len(list))
	for i := range list {
		state[i] = list[i].start()
	}
	return state
}

// add folds a row into a group's state, and returns the bytes by which it grew.
func (list measures) add(state []function.Accumulator, row value.Row) (int64, error) {
	var grown int64
	for i := range list {
		m := &list[i]
		if m.where != nil {
			if holds, err := m.where(row); err != nil {
				return 0, err
			} else if !holds.IsTrue() {
				continue
			}
		}
		if err := m.args.into(m.values, row); err != nil {
			return 0, err
		}
		bytes, err := state[i].Add(m.values)
		if err != nil {
			return 0, err
		}
		grown += bytes
	}
	return grown, nil
}

// withResults returns a new row of prefix and then each result.
func withResults(prefix value.Row, state []function.Accumulator) (value.Row, error) {
	row := append(make(value.Row, 0, len(prefix)+len(state)), prefix...)
	for _, accumulator := range state {
		result, err := accumulator.Result()
		if err != nil {
			return nil, err
		}
		row = append(row, result)
	}
	return row, nil
}
