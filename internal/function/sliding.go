package function

import (
	"math"

	"pplproxy/internal/value"
)

// Slider is an Accumulator that can forget. Its Add always grows.
type Slider interface {
	Accumulator
	// Drop forgets the oldest row, and returns the bytes by which Add grew for it.
	Drop() int64
}

// refoldedRows is the frame size up to which folding it afresh for each row is cheapest.
const refoldedRows = 16

// Sliding is Prepare for a frame of up to size rows.
func (a *Aggregate) Sliding(env *Env, site Site, size int) (func() Slider, error) {
	start, err := a.Prepare(env, site)
	if err != nil {
		return nil, err
	}
	if distinct, _ := LookupAggregate("dc"); a == distinct && len(site.Types) == 1 {
		return func() Slider { return &distinctSlider{counts: map[string]int{}} }, nil
	}
	halves, ok := mergeable[a.Name]
	if !ok || size <= refoldedRows || (halves.numeric && !site.Types[0].IsNumeric()) {
		return func() Slider { return &refolder{start: start} }, nil
	}
	var parts []func() Accumulator
	for _, name := range halves.parts {
		part, _ := LookupAggregate(name)
		if start, err = part.Prepare(env, site); err != nil {
			return nil, err
		}
		parts = append(parts, start)
	}
	return func() Slider { return &twoHalves{env: env, parts: parts, merge: halves.merge} }, nil
}

// rowQueue holds the arguments of the rows in a frame.
type rowQueue struct{ rows []value.Row }

func (q *rowQueue) Add(args []value.Value) (int64, error) {
	q.rows = append(q.rows, value.Row(args).Clone())
	return 2 * value.Row(args).Size(), nil
}

func (q *rowQueue) Drop() int64 {
	size := 2 * q.rows[0].Size()
	q.rows[0], q.rows = nil, q.rows[1:]
	return size
}

type refolder struct {
	rowQueue
	start func() Accumulator
}

func (r *refolder) Result() (value.Value, error) {
	accumulator := r.start()
	for _, row := range r.rows {
		if _, err := accumulator.Add(row); err != nil {
			return value.Null, err
		}
	}
	return accumulator.Result()
}

type distinctSlider struct {
	rowQueue
	counts map[string]int
}

func (d *distinctSlider) Add(args []value.Value) (int64, error) {
	d.tally(args[0], 1)
	return d.rowQueue.Add(args)
}

func (d *distinctSlider) Drop() int64 {
	d.tally(d.rows[0][0], -1)
	return d.rowQueue.Drop()
}

func (d *distinctSlider) tally(v value.Value, change int) {
	for element := range v.Elements() {
		key := string(value.AppendKey(nil, element))
		if d.counts[key] += change; d.counts[key] == 0 {
			delete(d.counts, key)
		}
	}
}

func (d *distinctSlider) Result() (value.Value, error) {
	return value.OfLong(int64(len(d.counts))), nil
}

// twoHalves slides in constant time per row without ever subtracting, which would
// lose precision. The older half keeps the results of each of its suffixes, the
// newer half is folded as it comes, and a result merges the two.
type twoHalves struct {
	rowQueue
	env      *Env
	parts    []func() Accumulator
	merge    mergeHalves
	suffixes []value.Row // the last is that of the whole older half
	newer    []Accumulator
	stale    bool // a row of the newer half was dropped
}

func (t *twoHalves) Add(args []value.Value) (int64, error) {
	for _, part := range t.newer {
		if _, err := part.Add(args); err != nil {
			return 0, err
		}
	}
	return t.rowQueue.Add(args)
}

func (t *twoHalves) Drop() int64 {
	if len(t.suffixes) <= 1 {
		t.stale = true
	} else {
		t.suffixes = t.suffixes[:len(t.suffixes)-1]
	}
	return t.rowQueue.Drop()
}

func (t *twoHalves) Result() (value.Value, error) {
	if t.stale || t.newer == nil {
		if err := t.flip(); err != nil {
			return value.Null, err
		}
	}
	newer, err := resultsOf(t.newer)
	if err != nil {
		return value.Null, err
	}
	return t.merge(t.env, t.suffixes[len(t.suffixes)-1], newer)
}

// flip makes all rows the older half.
func (t *twoHalves) flip() error {
	t.newer, t.suffixes, t.stale = t.startParts(), t.suffixes[:0], false
	older := t.startParts()
	for i := len(t.rows); ; i-- {
		results, err := resultsOf(older)
		t.suffixes = append(t.suffixes, results)
		if err != nil || i == 0 {
			return err
		}
		for _, part := range older {
			if _, err := part.Add(t.rows[i-1]); err != nil {
				return err
			}
		}
	}
}

func (t *twoHalves) startParts() []Accumulator {
	state := make([]Accumulator, len(t.parts))
	for i, start := range t.parts {
		state[i] = start()
	}
	return state
}

func resultsOf(state []Accumulator) (results value.Row, err error) {
	results = make(value.Row, len(state))
	for i, accumulator := range state {
		if results[i], err = accumulator.Result(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// mergeHalves gets, for each half, the results of the parts.
type mergeHalves func(env *Env, a, b value.Row) (value.Value, error)

type halving struct {
	parts   []string
	numeric bool // count agrees with the other parts only on numbers
	merge   mergeHalves
}

var mergeable = map[string]halving{
	"count": {parts: []string{"count"}, merge: addHalves},
	"sum":   {parts: []string{"sum"}, merge: addHalves},
	"min":   {parts: []string{"min"}, merge: extremeHalf(-1)},
	"max":   {parts: []string{"max"}, merge: extremeHalf(1)},
	"avg": {parts: []string{"count", "sum"}, numeric: true, merge: func(env *Env, a, b value.Row) (value.Value, error) {
		return division.eval(env, []value.Value{value.OfDouble(a[1].Double() + b[1].Double()), value.OfLong(a[0].Long() + b[0].Long())})
	}},
	"var_pop": spreadOfHalves(0, 1), "var_samp": spreadOfHalves(1, 1),
	"stddev_pop": spreadOfHalves(0, 0.5), "stddev_samp": spreadOfHalves(1, 0.5),
}

func addHalves(env *Env, a, b value.Row) (value.Value, error) {
	switch {
	case a[0].IsNull():
		return b[0], nil
	case b[0].IsNull():
		return a[0], nil
	}
	return addition.eval(env, []value.Value{a[0], b[0]})
}

func extremeHalf(sign int) mergeHalves {
	return func(_ *Env, a, b value.Row) (value.Value, error) {
		if a[0].IsNull() || (!b[0].IsNull() && sign*value.Compare(b[0], a[0]) > 0) {
			return b[0], nil
		}
		return a[0], nil
	}
}

// spreadOfHalves is the variance with so many degrees of freedom lost, to a power.
func spreadOfHalves(lost, power float64) halving {
	return halving{parts: []string{"count", "avg", "var_pop"}, numeric: true, merge: func(_ *Env, a, b value.Row) (value.Value, error) {
		m, n, apart := a[0].Double(), b[0].Double(), a[1].Double()-b[1].Double()
		if m+n <= lost {
			return value.Null, nil
		}
		squares := m*a[2].Double() + n*b[2].Double() + apart*apart*m*n/(m+n)
		return value.OfDouble(math.Pow(squares/(m+n-lost), power)), nil
	}}
}
