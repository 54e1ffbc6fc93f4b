package function

import (
	"time"

	"pplproxy/internal/value"
)

// What bin and timechart are lowered to for times.

func init() { register("Binning", timeBinFunctions) }

var timeBinFunctions = []Function{
	{
		Name: "$bin_month", Sig: takes(spannedTime).returns(value.String),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			return value.OfString(env.Zone.Wall(args[0]).Format("2006-01")), nil
		},
	},
	{
		// $bin_from is the start of a time's bin, where bins are counted from the clock time
		// of an origin, perhaps rounded down to a unit.
		Name: "$bin_from", Sig: takes(spannedTime, spanWidth, spannedTime).optional(spanWidth).returnsFirst(),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			spans, err := spansFor(args[0], args[1], env.Zone)
			if err != nil {
				return value.Null, err
			}
			origin := env.Zone.Wall(args[2])
			if len(args) == 4 {
				origin = startOfUnit(origin, args[3])
			}
			spans.origin = spans.steps.place(origin)
			return spans.startOf(args[0]), nil
		},
	},
	{
		// $bin_interval_for is the shortest round interval that covers a range with so many bins.
		Name: "$bin_interval_for", Sig: takes(spannedTime, spannedTime, anInteger).returns(value.Interval),
		Eval: func(env *Env, args []value.Value) (interval value.Value, _ error) {
			least, greatest := env.Zone.Wall(args[0]), env.Zone.Wall(args[1])
			// Where the clocks go back, the same clock times hold more short bins.
			repeated := max(args[1].Time().Sub(args[0].Time())-greatest.Sub(least), 0)
			for _, round := range roundIntervals {
				first, last := startOfUnit(least, value.OfInterval(1, round.unit)), greatest
				if round.unit < value.Day {
					last = last.Add(repeated)
				}
				for _, amount := range round.amounts {
					interval = value.OfInterval(amount, round.unit)
					if steps := stepsOf(interval); (steps.place(last)-steps.place(first))/steps.size < args[2].Long() {
						return interval, nil
					}
				}
			}
			return interval, nil
		},
	},
	{
		// $bin_unit is one of an interval's unit.
		Name: "$bin_unit", Sig: takes(spanWidth).returns(value.Interval),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			_, unit := args[0].Interval()
			return value.OfInterval(1, unit), nil
		},
	},
	{
		// $bin_seconds is the length of the bin with a start and a width.
		Name: "$bin_seconds", Sig: takes(spannedTime, spanWidth).returns(value.Double),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			spans, err := spansFor(args[0], args[1], env.Zone)
			if err != nil {
				return value.Null, err
			}
			start := args[0].Time()
			return value.OfDouble(float64(spans.Next(start).UnixMicro()-start.UnixMicro()) / 1e6), nil
		},
	},
}

// startOfUnit rounds a wall time down.
func startOfUnit(wall time.Time, unit value.Value) time.Time {
	return Spans{steps: stepsOf(unit)}.boundary(wall, 0)
}

// roundIntervals are those of the cluster's auto_date_histogram.
var roundIntervals = []struct {
	unit    value.Unit
	amounts []int64
}{
	{value.Second, []int64{1, 5, 10, 30}}, {value.Minute, []int64{1, 5, 10, 30}}, {value.Hour, []int64{1, 3, 12}},
	{value.Day, []int64{1, 7}}, {value.Month, []int64{1, 3}}, {value.Year, []int64{1, 5, 10, 20, 50, 100}},
}

// CommonSpan returns the widest span of whole seconds whose buckets never cross
// those of a fixed interval counted from the wall time origin, or null if there is none.
func CommonSpan(interval value.Value, origin time.Time) value.Value {
	a := stepsOf(interval).size
	for b := origin.UnixMicro() - floorTo(origin.UnixMicro(), a); b != 0; {
		a, b = b, a%b
	}
	if a%1e6 != 0 {
		return value.Null
	}
	return value.OfInterval(a/1e6, value.Second)
}
