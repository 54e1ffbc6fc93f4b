package function

import (
	"math"

	"pplproxy/internal/value"
)

func init() { registerAggregates(spreadAggregates) }

var spreadAggregates = []Aggregate{
	spreadAggregate("var_samp", "The sample variance; null for fewer than two values."),
	spreadAggregate("var_pop", "The population variance."),
	spreadAggregate("stddev_samp", "The sample standard deviation; null for fewer than two values.", "stdev"),
	spreadAggregate("stddev_pop", "The population standard deviation.", "stdevp"),
}

func spreadAggregate(name, doc string, aliases ...string) Aggregate {
	return Aggregate{
		Name: name, Aliases: aliases, Doc: doc, Sig: takes(aNumber).returns(value.Double), AnyOrder: true, HasState: true,
		Prepare: accumulate(func(Site) Accumulator { return &spread{name: name} }),
	}
}

// spread uses Welford's method on the distances from the first value, which
// stays precise where the mean dwarfs the deviation.
type spread struct {
	name                     string
	n, origin, mean, squares float64
}

func (s *spread) Add(args []value.Value) (int64, error) {
	for element := range args[0].Elements() {
		if number, ok := value.AsNumber(element); ok {
			if s.n++; s.n == 1 {
				s.origin = number.Double()
			}
			x := number.Double() - s.origin
			delta := x - s.mean
			s.mean += delta / s.n
			s.squares += delta * (x - s.mean)
		}
	}
	return 0, nil
}

func (s *spread) Result() (value.Value, error) { return Spread(s.name, s.n, s.squares), nil }

func (s *spread) State() (value.Value, error) {
	return value.OfArray([]value.Value{value.OfDouble(s.n), value.OfDouble(s.origin), value.OfDouble(s.mean), value.OfDouble(s.squares)}), nil
}

// Merge uses Chan's formula.
func (s *spread) Merge(state value.Value) (int64, error) {
	items := state.Items()
	other := spread{s.name, items[0].Double(), items[1].Double(), items[2].Double(), items[3].Double()}
	if s.n == 0 {
		*s = other
	} else if other.n > 0 {
		n, delta := s.n+other.n, (other.origin-s.origin)+(other.mean-s.mean)
		s.n, s.mean, s.squares = n, s.mean+delta*other.n/n, s.squares+other.squares+delta*delta*s.n*other.n/n
	}
	return 0, nil
}

// Spread finishes the named variance or standard deviation of n values, from the
// sum of their squared distances from the mean.
func Spread(name string, n, squares float64) value.Value {
	if name == "var_samp" || name == "stddev_samp" {
		n--
	}
	switch {
	case n < 1:
		return value.Null
	case name == "var_samp" || name == "var_pop":
		return value.OfDouble(squares / n)
	}
	return value.OfDouble(math.Sqrt(squares / n))
}
