package function

import (
	"fmt"
	"time"

	"pplproxy/internal/value"
)

// What timewrap is lowered to.

func init() { register("Reshaping", timewrapFunctions) }

var timewrapFunctions = []Function{
	{
		// $wrap_periods counts the periods from a time, by way of the latest one, to a reference.
		Name: "$wrap_periods", Sig: takes(spannedTime, spannedTime, spannedTime, spanWidth).returns(value.Long),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			steps, zone := wrapping(env, args[1], args[3])
			t, latest, reference := steps.place(zone.Wall(args[0])), steps.place(zone.Wall(args[1])), steps.place(zone.Wall(args[2]))
			if steps.inMonths {
				return value.OfLong((floorTo(reference, steps.size) - floorTo(t, steps.size)) / steps.size), nil
			}
			return value.OfLong((latest-t)/steps.size + floorTo(reference-latest, steps.size)/steps.size), nil
		},
	},
	{
		// $wrap_time moves a time into the period of the latest one.
		Name: "$wrap_time", Sig: takes(spannedTime, spannedTime, spanWidth).returns(value.Timestamp),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			wall, zone := wrapped(env, args)
			if args[0].Kind() == value.Timestamp && wall.Equal(zone.Wall(args[0])) {
				return args[0], nil
			}
			return value.OfTimestamp(zone.InstantAt(wall)), nil
		},
	},
	{
		// $wrap_place takes what $wrap_time does. It tells apart the times that a change of the clocks would merge.
		Name: "$wrap_place", Sig: takes(spannedTime, spannedTime, spanWidth).returns(value.Long),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			wall, zone := wrapped(env, args)
			place := 2 * wall.UnixMicro()
			if args[0].Kind() == value.Timestamp && !zone.InstantAt(zone.Wall(args[0])).Equal(args[0].Time()) {
				place++
			}
			return value.OfLong(place), nil
		},
	},
	{
		// $wrap_name names a measure of so many periods ago, perhaps in short.
		Name: "$wrap_name", Sig: takes(aString, anInteger, spanWidth, aBoolean).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			amount, unit := args[2].Interval()
			return value.OfString(args[0].Text() + "_" + periodName(args[1].Long()*amount, unit.String(), args[3].IsTrue())), nil
		},
	},
	{
		// $wrap_columns is a struct with all names, and the values of those that a row has.
		Name: "$wrap_columns", Sig: takes(anything, anything, anything).returns(value.Struct),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			own := map[string]value.Value{}
			for i, name := range args[1].Items() {
				own[name.Text()] = args[2].Items()[i]
			}
			var members []value.Member
			for name := range args[0].Elements() {
				members = append(members, value.Member{Name: name.Text(), Value: own[name.Text()]})
			}
			return value.OfStruct(members), nil
		},
	},
}

// wrapping returns the clocks that periods are counted on. Those under a day are
// lengths of time, so they keep the offset of the latest time.
func wrapping(env *Env, latest, period value.Value) (timeSteps, value.Zone) {
	steps := stepsOf(period)
	if env.Zone == value.UTC || !(Spans{steps: steps}).isShort() {
		return steps, env.Zone
	}
	return steps, value.FixedZone(env.Zone.Offset(latest.Time()))
}

// wrapped returns the wall time that $wrap_time stands for.
func wrapped(env *Env, args []value.Value) (time.Time, value.Zone) {
	steps, zone := wrapping(env, args[1], args[2])
	start := func(v value.Value) int64 { return Spans{steps: steps}.boundary(zone.Wall(v), 0).UnixMicro() }
	return time.UnixMicro(zone.Wall(args[0]).UnixMicro() - start(args[0]) + start(args[1])).UTC(), zone
}

func periodName(ago int64, unit string, short bool) string {
	side := "before"
	switch {
	case short:
		return fmt.Sprintf("s%d", ago)
	case ago == 0:
		return "latest_" + unit
	case ago < 0:
		ago, side = -ago, "after"
	}
	if ago > 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d%s_%s", ago, unit, side)
}
