package function

import (
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// What commands that reshape rows are lowered to.

func init() {
	register("Reshaping", reshapeFunctions)
	registerAggregates(reshapeAggregates)
}

var reshapeFunctions = []Function{
	{
		// $tuple is an array of its arguments, untouched.
		Name: "$tuple", Sig: takes().more(anything).returns(value.Array), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return value.OfArray(slices.Clone(args)), nil },
	},
	{
		// $slot is the item of a tuple at an index from 0, or null.
		Name: "$slot", Sig: takes(anything, anInteger).returns(value.Dynamic),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if i := args[1].Long(); args[0].Kind() == value.Array && i < int64(len(args[0].Items())) {
				return args[0].Items()[i], nil
			}
			return value.Null, nil
		},
	},
	{
		Name: WithoutName, Sig: takes(anything, aString).returnsFirst(),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return without(args[0], args[1].Text()), nil },
	},
	{
		// $text prints a value whole, and an array as JSON.
		Name: "$text", Sig: takes(anything).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if args[0].IsFanOut() && len(args[0].Items()) > 0 {
				args = args[0].Items()
			}
			text, _ := value.Coerce(args[0], value.String)
			return text, nil
		},
	},
	{
		// $lines joins the values with line breaks.
		Name: "$lines", Sig: takes(anything).returns(value.String), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			var lines []string
			for element := range args[0].Elements() {
				lines = append(lines, element.Text())
			}
			return value.OfString(strings.Join(lines, "\n")), nil
		},
	},
}

var reshapeAggregates = []Aggregate{
	{
		// $rows is an array with the value of each row, nulls included.
		Name: "$rows", Sig: takes(anything).returns(value.Array),
		Prepare: accumulate(func(Site) Accumulator { return &gatherer{} }),
	},
	{
		// $elements is an array of all values, or null if there is none.
		Name: "$elements", Sig: takes(anything).returns(value.Array),
		Prepare: accumulate(func(Site) Accumulator { return &gatherer{flatten: true} }),
	},
	{
		// $firstrow is the value in the first row, even if it is null.
		Name: "$firstrow", Sig: takes(anything).returnsFirst(),
		Prepare: accumulate(func(Site) Accumulator { return &firstRow{} }),
	},
	{
		// $wma is the mean in which the nth value has the weight n.
		Name: "$wma", Sig: takes(aNumber).returns(value.Double),
		Prepare: accumulate(func(Site) Accumulator { return &weightedMean{} }),
	},
}

type gatherer struct {
	flatten bool
	items   value.Row
}

func (g *gatherer) Add(args []value.Value) (int64, error) {
	if !g.flatten {
		g.items = append(g.items, args[0].Clone())
		return args[0].Size(), nil
	}
	for element := range args[0].Elements() {
		g.items = append(g.items, element.Clone())
	}
	return args[0].Size(), nil
}

func (g *gatherer) Result() (value.Value, error) {
	if len(g.items) == 0 {
		return value.Null, nil
	}
	return value.OfArray(slices.Clip(g.items)), nil
}

type firstRow struct {
	seen  bool
	value value.Value
}

func (f *firstRow) Add(args []value.Value) (int64, error) {
	if f.seen {
		return 0, nil
	}
	f.seen, f.value = true, args[0].Clone()
	return f.value.Size(), nil
}

func (f *firstRow) Result() (value.Value, error) { return f.value, nil }

type weightedMean struct{ n, sum float64 }

func (w *weightedMean) Add(args []value.Value) (int64, error) {
	for element := range args[0].Elements() {
		if number, ok := value.AsNumber(element); ok {
			w.n++
			w.sum += w.n * number.Double()
		}
	}
	return 0, nil
}

func (w *weightedMean) Result() (value.Value, error) {
	if w.n == 0 {
		return value.Null, nil
	}
	return value.OfDouble(w.sum / (w.n * (w.n + 1) / 2)), nil
}

// WithoutName takes a path out of an object, or out of each in an array.
const WithoutName = "$without_path"

func without(v value.Value, path string) value.Value {
	switch v.Kind() {
	case value.Array:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = without(item, path)
		}
		return v.WithItems(items)
	case value.Struct:
		var kept []value.Member
		for _, m := range v.Members() {
			if rest, inside := strings.CutPrefix(path, m.Name+"."); inside {
				m.Value = without(m.Value, rest)
			}
			if m.Name != path {
				kept = append(kept, m)
			}
		}
		return value.OfStruct(kept)
	}
	return v
}
