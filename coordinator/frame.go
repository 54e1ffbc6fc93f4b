package coordinator

import (
	"cmp"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// frameMaker starts the state of one group of a Running node.
type frameMaker struct {
	node     *plan.Running
	measures measures
	sliders  []func() function.Slider // one per measure, if the node has a size
	time     evaluator                // nil unless the node has one
}

func (c *compiler) frameMaker(n *plan.Running) *frameMaker {
	maker := &frameMaker{node: n, measures: c.measures(n.Measures)}
	if n.Time != nil {
		maker.time = c.leastValues([]plan.Expr{n.Time})[0]
	}
	for _, m := range n.Measures {
		if n.Size == 0 {
			break
		}
		start, err := m.Fn.Sliding(c.x.Env, plan.SiteOf(m.Args, m.Column.Of), n.Size)
		if err != nil {
			c.fail(err)
		}
		maker.sliders = append(maker.sliders, start)
	}
	return maker
}

// frame is the rows of one group that count at present.
type frame struct {
	*frameMaker
	state []function.Accumulator
	// places has, per measure of a sliding frame, the places of the rows in it.
	places [][]int64
	rows   int64
}

func (m *frameMaker) start() *frame {
	if m.node.Size == 0 {
		return &frame{frameMaker: m, state: m.measures.start()}
	}
	f := &frame{frameMaker: m, places: make([][]int64, len(m.sliders))}
	for _, start := range m.sliders {
		f.state = append(f.state, start())
	}
	return f
}

// advance takes in the group's next row, at a position of the input, and writes its results.
func (f *frame) advance(results, row value.Row, position int64, memory *Reservation) error {
	f.rows++
	if !f.node.Global {
		position = f.rows
	}
	before := position - 1
	if f.time != nil {
		t, err := f.time(row)
		if t.IsNull() { // such a row is in no frame
			clear(results)
			return err
		}
		position = t.Time().UnixMicro()
		if f.node.Descending {
			position = -position
		}
		before = position
	}
	if f.node.Preceding {
		return cmp.Or(f.read(results, before, memory), f.add(row, position, memory))
	}
	return cmp.Or(f.add(row, position, memory), f.read(results, position, memory))
}

func (f *frame) add(row value.Row, place int64, memory *Reservation) error {
	var grown int64
	for i := range f.state {
		bytes, err := f.measures[i:i+1].add(f.state[i:i+1], row)
		if err != nil {
			return err
		}
		// A slider grows by every row that it takes, and by no other.
		grown += bytes
		if f.places != nil && bytes > 0 {
			f.places[i] = append(f.places[i], place)
		}
	}
	if grown == 0 {
		return nil
	}
	return memory.Need(grown)
}

// read writes the results of the frame that ends at a place.
func (f *frame) read(results value.Row, end int64, memory *Reservation) (err error) {
	for i, accumulator := range f.state {
		for f.places != nil && len(f.places[i]) > 0 && f.places[i][0] <= end-int64(f.node.Size) {
			f.places[i] = f.places[i][1:]
			if err := memory.Need(-accumulator.(function.Slider).Drop()); err != nil {
				return err
			}
		}
		if results[i], err = accumulator.Result(); err != nil {
			return err
		}
	}
	return nil
}
