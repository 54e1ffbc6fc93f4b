package function

import (
	"math"

	"pplproxy/internal/value"
)

// SpanName is the internal function behind span(field, width). Its arguments
// are a number and a width, or a temporal value and an interval. Spans of time are
// counted in UTC, unless the name of the query's zone follows.
const SpanName = "$span"

func init() { register("Grouping", spanFunctions) }

var (
	spannedTime = paramOf("timestamp", value.Timestamp, value.Type.IsTemporal, is(value.String))
	spanWidth   = paramOf("interval", value.Interval, is(value.Interval), is())
)

var spanFunctions = []Function{{
	Name: SpanName,
	Sig:  oneOf(numericOperator, takes(spannedTime, spanWidth).optional(aString).returnsFirst()),
	Prepare: func(env *Env, site Site) (Eval, error) {
		width, zone := site.Constants[1], value.UTC
		if width == nil || width.Kind() != value.Interval {
			return span, nil
		}
		if len(site.Types) == 3 {
			zone = env.Zone
		}
		spans, err := SpansOf(*width, zone)
		return func(env *Env, args []value.Value) (value.Value, error) {
			if err != nil || args[0].Kind() != value.Timestamp {
				return span(env, args)
			}
			return value.OfTimestamp(spans.Start(args[0].Time())), nil
		}, nil
	},
}}

func span(env *Env, args []value.Value) (value.Value, error) {
	if args[1].Kind() == value.Interval {
		if len(args) == 3 {
			return spanStart(env.Zone.Comparable(args[0]), args[1], env.Zone)
		}
		return spanStart(args[0], args[1], value.UTC)
	}
	kind := max(args[0].Kind(), args[1].Kind())
	if kind.IsInteger() {
		return value.OfInteger(kind, floorTo(args[0].Long(), args[1].Long())), nil
	}
	return value.OfDouble(math.Floor(args[0].Double()/args[1].Double()) * args[1].Double()), nil
}

func floorTo(n, width int64) int64 { return n - (n%width+width)%width }

var (
	microsIn = map[value.Unit]int64{
		value.Microsecond: 1, value.Millisecond: 1e3, value.Second: 1e6, value.Minute: 60e6,
		value.Hour: 3600e6, value.Day: 86400e6, value.Week: 7 * 86400e6,
	}
	monthsIn = map[value.Unit]int64{value.Month: 1, value.Quarter: 3, value.Year: 12}
)

// SpanLength returns an interval in calendar months or else in microseconds. Both
// are zero if it is too long to count.
func SpanLength(width value.Value) (months, micros int64) {
	amount, unit := width.Interval()
	if amount > math.MaxInt64/2/max(microsIn[unit], monthsIn[unit]*31*microsIn[value.Day]) {
		return 0, 0
	}
	return amount * monthsIn[unit], amount * microsIn[unit]
}

func spanStart(v, width value.Value, zone value.Zone) (value.Value, error) {
	spans, err := spansFor(v, width, zone)
	if err != nil {
		return value.Null, err
	}
	return spans.startOf(v), nil
}
