package function

import (
	"math"
	"time"

	"pplproxy/internal/value"
)

// What bin and timechart are lowered to for times.

func init() { register("Binning", timeBinFunctions) }

var timeBinFunctions = []Function{
	{
		Name: "$bin_month", Sig: takes(spannedTime).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return value.OfString(args[0].Time().Format("2006-01")), nil
		},
	},
	{
		// $bin_from is the start of a time's bin, where bins are counted from an origin.
		Name: "$bin_from", Sig: takes(spannedTime, spanWidth, spannedTime).returnsFirst(),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			steps := stepsOf(args[1])
			origin := steps.place(args[2].Time())
			start, _ := value.Coerce(value.OfTimestamp(steps.time(origin+floorTo(steps.place(args[0].Time())-origin, steps.size))), args[0].Kind())
			return start, nil
		},
	},
	{
		// $bin_interval_for is the shortest round interval that covers a range with so many bins.
		Name: "$bin_interval_for", Sig: takes(spannedTime, spannedTime, anInteger).returns(value.Interval),
		Eval: func(_ *Env, args []value.Value) (interval value.Value, _ error) {
			for _, round := range roundIntervals {
				first, _ := timeBucket(args[0], value.OfInterval(1, round.unit))
				for _, amount := range round.amounts {
					interval = value.OfInterval(amount, round.unit)
					if steps := stepsOf(interval); (steps.place(args[1].Time())-steps.place(first.Time()))/steps.size < args[2].Long() {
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
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			steps, start := stepsOf(args[1]), args[0].Time()
			return value.OfDouble(float64(steps.time(steps.place(start)+steps.size).UnixMicro()-start.UnixMicro()) / 1e6), nil
		},
	},
}

// roundIntervals are those of the cluster's auto_date_histogram.
var roundIntervals = []struct {
	unit    value.Unit
	amounts []int64
}{
	{value.Second, []int64{1, 5, 10, 30}}, {value.Minute, []int64{1, 5, 10, 30}}, {value.Hour, []int64{1, 3, 12}},
	{value.Day, []int64{1, 7}}, {value.Month, []int64{1, 3}}, {value.Year, []int64{1, 5, 10, 20, 50, 100}},
}

// timeSteps measures an interval, and times since the epoch, in months or in microseconds.
type timeSteps struct {
	size     int64
	inMonths bool
}

func stepsOf(interval value.Value) timeSteps {
	const longest = math.MaxInt64 / 4
	amount, unit := interval.Interval()
	if months, ok := monthsIn[unit]; ok {
		return timeSteps{size: min(amount, math.MaxInt32) * months, inMonths: true}
	}
	return timeSteps{size: min(amount, longest/microsIn[unit]) * microsIn[unit]}
}

func (s timeSteps) place(t time.Time) int64 {
	if s.inMonths {
		return int64(t.Year()-1970)*12 + int64(t.Month()-1)
	}
	return t.UnixMicro()
}

func (s timeSteps) time(place int64) time.Time {
	if s.inMonths {
		return time.Date(1970, time.Month(place+1), 1, 0, 0, 0, 0, time.UTC)
	}
	return time.UnixMicro(place).UTC()
}

// CommonSpan returns the widest span of whole seconds whose buckets never cross
// those of a fixed interval counted from origin, or null if there is none.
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
