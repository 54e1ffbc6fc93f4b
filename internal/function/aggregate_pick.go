package function

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { registerAggregates(pickingAggregates) }

// ListSize is how many values list keeps.
const ListSize = 100

const takenValues = 10

var pickingAggregates = []Aggregate{
	{
		Name: "first", Doc: "The first value that is not null.", Sig: takes(anything).returnsFirst(),
		Prepare: accumulate(func(Site) Accumulator { return &endPicker{} }),
	},
	{
		Name: "last", Doc: "The last value that is not null.", Sig: takes(anything).returnsFirst(),
		Prepare: accumulate(func(Site) Accumulator { return &endPicker{last: true} }),
	},
	{
		Name: "earliest", Doc: "The value in the row with the earliest time, which is @timestamp unless given.",
		Sig:     takes(anything, aScalar).returnsFirst(),
		Prepare: accumulate(func(Site) Accumulator { return &timePicker{sign: -1} }),
	},
	{
		Name: "latest", Doc: "The value in the row with the latest time, which is @timestamp unless given.",
		Sig:     takes(anything, aScalar).returnsFirst(),
		Prepare: accumulate(func(Site) Accumulator { return &timePicker{sign: 1} }),
	},
	{
		Name: "take", Doc: "The first values that are not null: 10, or as many as given.",
		Sig: takes(anything).optional(anInteger).returns(value.Array),
		Prepare: func(_ *Env, site Site) (func() Accumulator, error) {
			size, err := TakeSize(site)
			return func() Accumulator { return &collector{limit: size, show: asIndexed, mayBeEmpty: true} }, err
		},
	},
	{
		Name: "list", Doc: "The first 100 values as text, with duplicates; null if there are none.",
		Sig: takes(anything).returns(value.Array),
		Prepare: func(env *Env, _ Site) (func() Accumulator, error) {
			asText := func(v value.Value) value.Value { return value.OfString(env.Zone.Shown(v).Text()) }
			return func() Accumulator { return &collector{limit: ListSize, show: asText} }, nil
		},
	},
}

// TakeSize returns how many values a call of take keeps.
func TakeSize(site Site) (int, error) {
	if len(site.Constants) < 2 {
		return takenValues, nil
	}
	size := site.Constants[1]
	if size == nil || !size.Kind().IsInteger() {
		return 0, diag.New(diag.Semantic, "the size of take must be a constant whole number")
	}
	return int(max(size.Long(), 0)), nil
}

// asIndexed writes a timestamp as the cluster does, which is what the plugin's
// take returns.
func asIndexed(v value.Value) value.Value {
	if v.Kind() != value.Timestamp {
		return v
	}
	if v.Time().Nanosecond()%1e6 != 0 {
		return value.OfString(v.Time().Format("2006-01-02T15:04:05.000000000Z"))
	}
	return value.OfString(v.Time().Format("2006-01-02T15:04:05.000Z"))
}

type endPicker struct {
	last   bool
	picked value.Value
}

func (p *endPicker) Add(args []value.Value) (int64, error) {
	before := p.picked.Size()
	if p.last || p.picked.IsNull() {
		for range args[0].Elements() {
			p.picked = args[0].Clone()
			break
		}
	}
	return p.picked.Size() - before, nil
}

func (p *endPicker) Result() (value.Value, error) { return p.picked, nil }

// timePicker skips rows without a time, and keeps the first row on a tie.
type timePicker struct {
	sign       int
	picked, at value.Value
}

func (p *timePicker) Add(args []value.Value) (int64, error) {
	before := p.picked.Size()
	for at := range args[1].Elements() {
		if p.at.IsNull() || p.sign*value.Compare(at, p.at) > 0 {
			p.picked, p.at = args[0].Clone(), at.Clone()
		}
	}
	return p.picked.Size() - before, nil
}

func (p *timePicker) Result() (value.Value, error) { return p.picked, nil }

type collector struct {
	limit int
	show  func(value.Value) value.Value
	items []value.Value
	// mayBeEmpty makes the result over only nulls an empty array, not null.
	mayBeEmpty, sawRow bool
}

func (c *collector) Add(args []value.Value) (grown int64, err error) {
	c.sawRow = true
	for element := range args[0].Elements() {
		if len(c.items) == c.limit {
			break
		}
		shown := c.show(element).Clone()
		c.items, grown = append(c.items, shown), grown+shown.Size()
	}
	return grown, nil
}

func (c *collector) Result() (value.Value, error) {
	if len(c.items) == 0 && (!c.sawRow || !c.mayBeEmpty) {
		return value.Null, nil
	}
	return value.OfArray(slices.Clip(c.items)), nil
}
