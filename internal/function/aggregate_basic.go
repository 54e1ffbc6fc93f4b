package function

import (
	"math/bits"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { registerAggregates(basicAggregates) }

var averagedTime = paramOf("timestamp", value.Timestamp, value.Type.IsTemporal, is())

var basicAggregates = []Aggregate{
	{
		Name: "count", MergedBy: "sum", Aliases: []string{"c"}, Doc: "The number of rows, or of the argument's values.",
		Sig: takes().optional(anything).returns(value.Long), AnyOrder: true,
		Prepare: accumulate(func(site Site) Accumulator {
			return &counter{once: len(site.Types) > 0 && (site.Types[0] == value.String || site.Types[0] == value.IP)}
		}),
	},
	{
		Name: "sum", MergedBy: "sum", Doc: "The total, exact for whole numbers; 0 over only nulls, and null over no rows.",
		Sig: takes(aNumber).returnsBy("bigint or double", func(args []value.Type) (value.Type, bool) {
			if args[0].IsInteger() {
				return value.Long, true
			}
			return max(args[0], value.Double), true
		}), AnyOrder: true,
		Prepare: accumulate(func(site Site) Accumulator { return &summer{result: site.Result} }),
	},
	{
		Name: "avg", MergedBy: "avg", Doc: "The mean of numbers, or of dates and times to the millisecond.",
		Sig: oneOf(takes(aNumber).returns(value.Double), takes(averagedTime).returnsFirst()), AnyOrder: true,
		Prepare: accumulate(func(site Site) Accumulator {
			if site.Result.IsTemporal() {
				return &timeAverager{result: site.Result}
			}
			return &averager{}
		}),
	},
	{
		Name: "min", MergedBy: "min", Doc: "The smallest value.", Sig: takes(aScalar).returnsFirst(), AnyOrder: true,
		Prepare: accumulate(func(Site) Accumulator { return &extreme{sign: -1} }),
	},
	{
		Name: "max", MergedBy: "max", Doc: "The largest value.", Sig: takes(aScalar).returnsFirst(), AnyOrder: true,
		Prepare: accumulate(func(Site) Accumulator { return &extreme{sign: 1} }),
	},
}

func accumulate(start func(Site) Accumulator) func(*Env, Site) (func() Accumulator, error) {
	return func(_ *Env, site Site) (func() Accumulator, error) {
		return func() Accumulator { return start(site) }, nil
	}
}

type counter struct {
	n int64
	// once counts equal values of one row once, as an index does with strings.
	once bool
}

func (c *counter) Add(args []value.Value) (int64, error) {
	if len(args) == 0 {
		c.n++
		return 0, nil
	}
	if c.once && args[0].Kind() == value.Array {
		c.n += int64(len(value.Distinct(args[0])))
		return 0, nil
	}
	for range args[0].Elements() {
		c.n++
	}
	return 0, nil
}

func (c *counter) Result() (value.Value, error) { return value.OfLong(c.n), nil }

// total keeps whole numbers in 128 bits, so that row order cannot decide an
// overflow, and compensates the rounding of the others.
type total struct {
	high              int64
	low               uint64
	sum, compensation float64
	values            int64
	sawRow, fractions bool
}

func (t *total) Add(args []value.Value) (int64, error) {
	t.sawRow = true
	for element := range args[0].Elements() {
		if number, ok := value.AsNumber(element); ok {
			t.add(number)
		}
	}
	return 0, nil
}

func (t *total) add(number value.Value) {
	t.values++
	if number.Kind().IsInteger() {
		var carry uint64
		t.low, carry = bits.Add64(t.low, uint64(number.Long()), 0)
		t.high += number.Long()>>63 + int64(carry)
		return
	}
	t.fractions = true
	next := t.sum + number.Double()
	added := next - t.sum
	t.compensation += (t.sum - (next - added)) + (number.Double() - added)
	t.sum = next
}

func (t *total) fitsLong() bool { return t.high == int64(t.low)>>63 }

func (t *total) double() float64 {
	whole := float64(int64(t.low))
	if !t.fitsLong() {
		whole = float64(t.high)*(1<<64) + float64(t.low)
	}
	return whole + t.sum + t.compensation
}

type summer struct {
	total
	result value.Type
}

func (s *summer) Result() (value.Value, error) {
	switch {
	case !s.sawRow:
		return value.Null, nil
	case s.fractions || s.result == value.Double:
		return value.OfDouble(s.double()), nil
	case !s.fitsLong():
		return value.Null, diag.New(diag.Evaluation, "sum overflows bigint").Hint("cast the values to double")
	}
	return value.OfLong(int64(s.low)), nil
}

type averager struct{ total }

func (a *averager) Result() (value.Value, error) {
	if a.values == 0 {
		return value.Null, nil
	}
	return value.OfDouble(a.double() / float64(a.values)), nil
}

type timeAverager struct {
	millis total
	result value.Type
}

func (a *timeAverager) Add(args []value.Value) (int64, error) {
	for element := range args[0].Elements() {
		if element.Kind().IsTemporal() {
			a.millis.add(value.OfLong(element.Time().UnixMilli()))
		}
	}
	return 0, nil
}

func (a *timeAverager) Result() (value.Value, error) {
	if a.millis.values == 0 {
		return value.Null, nil
	}
	mean := time.UnixMilli(int64(a.millis.double() / float64(a.millis.values)))
	return value.CoerceEach(value.OfTimestamp(mean), a.result), nil
}

type extreme struct {
	best value.Value
	sign int
}

func (e *extreme) Add(args []value.Value) (int64, error) {
	before := e.best.Size()
	for element := range args[0].Elements() {
		if e.best.IsNull() || e.sign*value.Compare(element, e.best) > 0 {
			e.best = element.Clone()
		}
	}
	return e.best.Size() - before, nil
}

func (e *extreme) Result() (value.Value, error) { return e.best, nil }
