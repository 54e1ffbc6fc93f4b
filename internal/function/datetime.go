package function

import (
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

const dateAndTime = "Date and time"

func init() { register(dateAndTime, clockFunctions) }

// In all of these, malformed text is an error, and a time without a date falls
// on the query's date.
var (
	// aMoment is a Date or a Timestamp by the time a function sees it.
	aMoment = temporalParam("timestamp", is(value.Date, value.Timestamp), value.Undefined)
	aDate   = temporalParam("date", is(value.Date, value.Timestamp), value.Time)
	// aNumberOrMoment reads text as a number if it is one.
	aNumberOrMoment = Param{
		Name: "timestamp or number", convertible: aMoment.convertible, converted: value.Dynamic,
		exact: func(t value.Type) bool { return t.IsNumeric() || aMoment.exact(t) },
		convert: func(env *Env, v value.Value) (value.Value, error) {
			if number, ok := value.AsNumber(v); ok {
				return number, nil
			}
			return aMoment.convert(env, v)
		},
	}
	// These two leave a Time as it is.
	aClockTime = temporalParam("time", value.Type.IsTemporal, value.Date)
	aTemporal  = temporalParam("time", value.Type.IsTemporal, value.Undefined)
)

// temporalParam reads text, unless as the refused kind, and dates a Time that it cannot take as it is.
func temporalParam(name string, exact func(value.Type) bool, refused value.Type) Param {
	return Param{
		Name: name, exact: exact, convertible: is(value.String, value.Time), converted: value.Timestamp,
		convert: func(env *Env, v value.Value) (value.Value, error) {
			parsed := v
			if v.Kind() == value.String {
				parsed, _ = env.Zone.Parse(v.Text())
			}
			if !parsed.Kind().IsTemporal() || (v.Kind() == value.String && parsed.Kind() == refused) {
				return value.Null, malformed(v, name).Hint("write 'yyyy-MM-dd', 'HH:mm:ss' or both; str_to_date reads other formats")
			}
			if exact(parsed.Kind()) {
				return parsed, nil
			}
			return value.OfTimestamp(onToday(env, parsed)), nil
		},
	}
}

func momentOf(env *Env, v value.Value) time.Time {
	if v.Kind() == value.Time {
		return onToday(env, v)
	}
	return env.Zone.Instant(v)
}

func timeOfDay(env *Env, v value.Value) time.Duration {
	return value.OfTime(env.Zone.Wall(v)).Time().Sub(time.Unix(0, 0))
}

var clockFunctions = []Function{
	clockReader("now", "When the query started, in whole seconds.", value.Timestamp, "current_timestamp", "localtimestamp", "localtime"),
	clockReader("curdate", "The date when the query started.", value.Date, "current_date"),
	clockReader("curtime", "The time of day when the query started.", value.Time, "current_time"),
	utcClockReader("utc_timestamp", "What clocks in UTC showed when the query started. Compare timestamps with now instead.", value.Timestamp),
	utcClockReader("utc_date", "The date in UTC when the query started.", value.Date),
	utcClockReader("utc_time", "The time of day in UTC when the query started.", value.Time),
	{
		Name: "sysdate", Doc: "The time at which the call is evaluated, with 0 to 6 decimals of a second.",
		Sig: takes().optional(anInteger).returns(value.Timestamp), Volatility: PerRow,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			step := time.Second
			if len(args) == 1 {
				if args[0].Long() < 0 || args[0].Long() > 6 {
					return value.Null, diag.New(diag.Evaluation, "sysdate has 0 to 6 decimals, not %s", args[0])
				}
				for range args[0].Long() {
					step /= 10
				}
			}
			return value.OfTimestamp(time.Now().Truncate(step)), nil
		},
	},
	{
		Name: RelativeTimeName, Sig: takes(aString).returns(value.Timestamp), Volatility: PerQuery,
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			t, err := resolveRelativeTime(args[0].Text(), env.Now.Truncate(time.Second), env.Zone)
			return value.OfTimestamp(t), err
		},
	},
	{
		Name: "earliest", Usage: "earliest(time, timestamp)", Returns: "boolean",
		Doc: "True if the timestamp is at or after a time: `now`, a timestamp, `MM/dd/yyyy:HH:mm:ss`, " +
			"or steps from now such as `-2d@d` (two days back, then the start of that day).",
	},
	{Name: "latest", Usage: "latest(time, timestamp)", Returns: "boolean", Doc: "True if the timestamp is at or before a time, written as for earliest."},
}

func clockReader(name, doc string, result value.Type, aliases ...string) Function {
	return Function{
		Name: name, Aliases: aliases, Doc: doc, Sig: takes().returns(result), Volatility: PerQuery,
		Eval: func(env *Env, _ []value.Value) (value.Value, error) {
			return temporalOf(env, result, env.Now.Truncate(time.Second)), nil
		},
	}
}

func utcClockReader(name, doc string, result value.Type) Function {
	f := clockReader(name, doc, result)
	f.Eval = func(env *Env, _ []value.Value) (value.Value, error) {
		wall := env.Now.Truncate(time.Second).UTC()
		if result == value.Timestamp {
			return env.timestampAt(wall), nil
		}
		return value.CoerceEach(value.OfTimestamp(wall), result), nil
	}
	return f
}

// VolatilityAt is the function's Volatility, or PerQuery where this call may read
// the clock all the same: to date a time of day, or for want of an argument.
func (f *Function) VolatilityAt(site Site) Volatility {
	readsClock := f.Name == "str_to_date" || (f.Name == "unix_timestamp" && len(site.Types) == 0)
	for i, t := range site.Types {
		if constant := site.Constants[i]; f.Category == dateAndTime && constant != nil && t == value.String {
			parsed, _ := value.ParseTemporal(constant.Text())
			t = parsed.Kind()
		}
		readsClock = readsClock || t == value.Time
	}
	if readsClock {
		return max(f.Volatility, PerQuery)
	}
	return f.Volatility
}
