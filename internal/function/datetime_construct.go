package function

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { register(dateAndTime, dateConstructorFunctions) }

const (
	daysBeforeEpoch = 719528 // from 0000-01-01
	// unixTimeEnd is 3001-01-19, where MySQL's and the plugin's Unix times end.
	unixTimeEnd = 32536771200
)

// aWallTime takes text as it is, for the functions that answer null to a malformed one.
var aWallTime = paramOf("timestamp", value.String, is(value.String, value.Date, value.Timestamp), is())

var dateConstructorFunctions = []Function{
	ofMoment("date", "The date of a string or a timestamp. Also written `date '2024-02-01'`.", aDate, value.Date, value.OfDate),
	ofMoment("time", "The time of day of a string or a timestamp. Also written `time '09:10:00'`.", aClockTime, value.Time, value.OfTime),
	{
		Name: "timestamp", Doc: "The value as a timestamp, optionally later by a time of day. Also written `timestamp '2024-02-01 09:10:00'`.",
		Sig: takes(aMoment).optional(aTemporal).returns(value.Timestamp),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			if len(args) == 1 {
				return value.OfTimestamp(env.Zone.Instant(args[0])), nil
			}
			return env.timestampAt(env.Zone.Wall(args[0]).Add(timeOfDay(env, args[1]))), nil
		},
	},
	{
		Name: "datetime", Doc: "A timestamp, perhaps with an offset such as `+02:00`, as it is written or as it reads in another time zone; null if malformed.",
		Sig: takes(aWallTime).optional(aString).returns(value.Timestamp), Prepare: prepareDatetime,
	},
	{
		Name: "convert_tz",
		Doc:  "A timestamp moved from one time zone to another; null if anything is malformed. A zone is a name, or an offset from -13:59 to +14:00.",
		Sig:  takes(aWallTime, aString, aString).returns(value.Timestamp), Prepare: prepareConvertZone,
	},
	{
		Name: "makedate", Doc: "The date of a year (0 means 2000) and a day of the year; null if the day is below 1 or the year negative.",
		Sig: takes(aNumber, aNumber).returns(value.Date), Eval: makeDate,
	},
	{
		Name: "maketime", Doc: "The time of an hour, a minute and a second, which may have a fraction; null if one is negative.",
		Sig: takes(aNumber, aNumber, aNumber).returns(value.Time), Eval: makeTime,
	},
	{
		Name: "from_days", Doc: "The date of a day number, counted from year 0.", Sig: takes(anInteger).returns(value.Date),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			t, err := shiftTime(midnightOn(0, 1, 1), args[0].Long(), value.Day)
			return value.OfDate(t), err
		},
	},
	ofMoment("to_days", "The day number, counted from year 0.", aDate, value.Long,
		func(t time.Time) value.Value { return value.OfLong(epochDay(t) + daysBeforeEpoch) }),
	{
		Name: "to_seconds", Doc: "Seconds since year 0. A number is read as YYMMDD or YYYYMMDD.",
		Sig: takes(aNumberOrMoment).returns(value.Long), Eval: toSeconds,
	},
	{
		Name: "time_to_sec", Doc: "Seconds since midnight.", Sig: takes(aTemporal).returns(value.Long),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			return value.OfLong(int64(timeOfDay(env, args[0]) / time.Second)), nil
		},
	},
	{
		Name: "sec_to_time", Doc: "The time of day some seconds after midnight, wrapping at 24 hours.",
		Sig: takes(aNumber).returns(value.Time),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if !(math.Abs(args[0].Double()) < 1e18) {
				return value.Null, errBeyondCalendar()
			}
			return value.OfTime(afterEpoch(args[0], 0)), nil
		},
	},
	{
		Name: "from_unixtime", Doc: "The timestamp some seconds after 1970, or its text in a format as for date_format; null outside 1970 to 3001.",
		Sig: oneOf(takes(aNumber).returns(value.Timestamp), takes(aNumber, aString).returns(value.String)),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			if seconds := args[0].Double(); !(seconds >= 0 && seconds < unixTimeEnd) {
				return value.Null, nil
			}
			t := afterEpoch(args[0], 0)
			if len(args) == 2 {
				return formatDate(env.Zone.WallAt(t), args[1].Text(), false), nil
			}
			return value.OfTimestamp(t), nil
		},
	},
	{
		Name: "unix_timestamp",
		Doc:  "Seconds from 1970 to the argument or to now; 0 outside 1970 to 3001. A number is read as [YY]YYMMDD[hhmmss].",
		Sig:  takes().optional(aNumberOrMoment).returns(value.Double), Eval: unixTimestamp,
	},
}

// afterEpoch reads a count of seconds, scaled by a power of ten, by its printed
// digits: 0.123 is 123 ms, which the nearest double is not.
func afterEpoch(count value.Value, scale int32) time.Time {
	if count.Kind().IsInteger() && scale == 0 {
		return time.Unix(count.Long(), 0).UTC()
	}
	var seconds, fraction apd.Decimal
	scaled := new(apd.Decimal).Set(printedDecimal(count))
	scaled.Exponent += scale
	scaled.Modf(&seconds, &fraction)
	fraction.Exponent += 9
	return time.Unix(value.OfDecimal(&seconds).Long(), value.OfDecimal(&fraction).Long()).UTC()
}

func makeDate(_ *Env, args []value.Value) (value.Value, error) {
	year, day := math.Floor(args[0].Double()+0.5), math.Floor(args[1].Double()+0.5)
	switch {
	case !(year >= 0 && day >= 1):
		return value.Null, nil
	case year+day/365 > maxYear:
		return value.Null, errBeyondCalendar()
	case year == 0:
		year = 2000
	}
	return value.OfDate(midnightOn(int(year), 1, int(day))), nil
}

func makeTime(_ *Env, args []value.Value) (value.Value, error) {
	hour, minute, second := math.Floor(args[0].Double()+0.5), math.Floor(args[1].Double()+0.5), args[2].Double()
	if !(min(hour, minute, second) >= 0) {
		return value.Null, nil
	}
	if hour > 23 || minute > 59 || second >= 60 {
		return value.Null, diag.New(diag.Evaluation, "%s:%s:%s is not a time of day", args[0], args[1], args[2])
	}
	return value.OfTime(time.Unix(int64(hour*3600+minute*60), int64(math.Round(second*1e9)))), nil
}

// fromDigits reads [YY]YYMMDD[hhmmss]. Zeros that a number drops from the front of YYMMDD are put back.
func fromDigits(n int64) (time.Time, bool) {
	digits := fmt.Sprintf("%06d", n)
	if len(digits) == 6 || len(digits) == 12 {
		year, _ := strconv.ParseInt(digits[:2], 10, 64)
		digits = strconv.FormatInt(fullYear(year), 10) + digits[2:]
	}
	if len(digits) == 8 {
		digits += "000000"
	}
	t, err := time.Parse("20060102150405", digits)
	return t, err == nil && n > 0
}

func toSeconds(env *Env, args []value.Value) (value.Value, error) {
	t, ok := env.Zone.Wall(args[0]), true
	if args[0].Kind().IsNumeric() {
		t, ok = fromDigits(args[0].Long())
	}
	if !ok {
		return value.Null, nil
	}
	return value.OfLong(t.Unix() + daysBeforeEpoch*secondsPerDay), nil
}

func unixTimestamp(env *Env, args []value.Value) (value.Value, error) {
	var t time.Time
	switch {
	case len(args) == 0:
		t = env.Now.Truncate(time.Second)
	case args[0].Kind().IsNumeric():
		whole, ok := fromDigits(args[0].Long())
		if !ok {
			return value.Null, nil
		}
		t = env.Zone.InstantAt(whole).Add(time.Duration(afterEpoch(args[0], 0).Nanosecond()))
	default:
		t = env.Zone.Instant(args[0])
	}
	if t.Unix() < 0 || t.Unix() >= unixTimeEnd {
		return value.OfDouble(0), nil
	}
	return value.OfDouble(float64(t.Unix()) + float64(t.Nanosecond())/1e9), nil
}
