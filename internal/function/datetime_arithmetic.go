package function

import (
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { register(dateAndTime, dateArithmeticFunctions) }

var (
	anInterval = paramOf("interval", value.Interval, is(value.Interval), is())
	byInterval = takes(aMoment, anInterval).returns(value.Timestamp)
	byDays     = takes(aMoment, anInteger).returnsBy("date for a date, else timestamp", keepsOnly(value.Date))
	byTime     = takes(aTemporal, aTemporal).returnsBy("time for a time, else timestamp", keepsOnly(value.Time))
)

func keepsOnly(kept value.Type) func([]value.Type) (value.Type, bool) {
	return func(args []value.Type) (value.Type, bool) {
		if args[0] == kept {
			return kept, true
		}
		return value.Timestamp, true
	}
}

var dateArithmeticFunctions = []Function{
	{
		Name: "interval", Usage: "interval amount unit",
		Doc: "An amount of a unit: microsecond, millisecond, second, minute, hour, day, week, month, quarter or year.",
		Sig: takes(aNumber, aString).returns(value.Interval),
		Prepare: withUnit(1, func(_ *Env, unit value.Unit, args []value.Value) (value.Value, error) {
			amount, fits := value.Coerce(args[0], value.Long)
			if !fits {
				return value.Null, errBeyondCalendar()
			}
			return value.OfInterval(amount.Long(), unit), nil
		}),
	},
	{
		Name: "date_add", Doc: "An interval later. A day that the new month lacks becomes its last.",
		Sig: byInterval, Prepare: shiftDate(1),
	},
	{Name: "date_sub", Doc: "An interval earlier.", Sig: byInterval, Prepare: shiftDate(-1)},
	{Name: "adddate", Doc: "An interval or some days later.", Sig: oneOf(byInterval, byDays), Prepare: shiftDate(1)},
	{Name: "subdate", Doc: "An interval or some days earlier.", Sig: oneOf(byInterval, byDays), Prepare: shiftDate(-1)},
	{Name: "addtime", Doc: "Later by the second argument's time of day.", Sig: byTime, Prepare: shiftByTime(1)},
	{Name: "subtime", Doc: "Earlier by the second argument's time of day.", Sig: byTime, Prepare: shiftByTime(-1)},
	{
		Name: "timestampadd", Usage: "timestampadd(unit, integer, timestamp)", Doc: "Later by an amount of a unit, as for interval.",
		Sig: takes(aString, anInteger, aMoment).returns(value.Timestamp),
		Prepare: withUnit(0, func(env *Env, unit value.Unit, args []value.Value) (value.Value, error) {
			t, err := shiftOnClocks(env.Zone, args[2], args[1].Long(), unit)
			return value.OfTimestamp(t), err
		}),
	},
	{
		Name: "timestampdiff", Usage: "timestampdiff(unit, start, end)", Doc: "The whole units from start to end, as a bigint.",
		Sig: takes(aString, aMoment, aMoment).returns(value.Long),
		Prepare: withUnit(0, func(env *Env, unit value.Unit, args []value.Value) (value.Value, error) {
			if unit < value.Day {
				return value.OfLong(unitsBetween(env.Zone.Instant(args[1]), env.Zone.Instant(args[2]), unit)), nil
			}
			return value.OfLong(unitsBetween(env.Zone.Wall(args[1]), env.Zone.Wall(args[2]), unit)), nil
		}),
	},
	{
		Name: "datediff", Doc: "The first date minus the second, in days. Times of day are ignored.",
		Sig: takes(aMoment, aMoment).returns(value.Long),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			return value.OfLong(epochDay(env.Zone.Wall(args[0])) - epochDay(env.Zone.Wall(args[1]))), nil
		},
	},
	{
		Name: "timediff", Doc: "The first time of day minus the second, wrapping at midnight.",
		Sig: takes(aTemporal, aTemporal).returns(value.Time), Prepare: shiftByTime(-1),
	},
	{
		Name: "period_add", Doc: "A period, YYMM or YYYYMM, some months later, as YYYYMM.",
		Sig: takes(anInteger, anInteger).returns(value.Int),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			months, ok := periodMonths(args[0].Long())
			months += clamped(args[1])
			if !ok || months < 0 || months >= 10000*12 {
				return value.Null, nil
			}
			return value.OfInt(int(months/12*100 + months%12 + 1)), nil
		},
	},
	{
		Name: "period_diff", Doc: "The first period, YYMM or YYYYMM, minus the second, in months.",
		Sig: takes(anInteger, anInteger).returns(value.Int),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			first, valid := periodMonths(args[0].Long())
			if second, ok := periodMonths(args[1].Long()); ok && valid {
				return value.OfInt(int(first - second)), nil
			}
			return value.Null, nil
		},
	},
}

// withUnit prepares a function whose argument at position names a unit.
func withUnit(position int, eval func(*Env, value.Unit, []value.Value) (value.Value, error)) func(*Env, Site) (Eval, error) {
	return func(env *Env, site Site) (Eval, error) {
		withEnv := func(unit value.Unit, args []value.Value) (value.Value, error) { return eval(env, unit, args) }
		return withDerived(position, parseUnit, withEnv)(env, site)
	}
}

func parseUnit(name string) (value.Unit, error) {
	unit, ok := value.ParseUnit(name)
	if !ok {
		return unit, diag.New(diag.Syntax, "unknown time unit %q", name).
			Hint("use microsecond, millisecond, second, minute, hour, day, week, month, quarter or year")
	}
	return unit, nil
}

// maxYear keeps the distance between any two results within an int64 of microseconds.
const maxYear = 100_000

func errBeyondCalendar() error {
	return diag.New(diag.Evaluation, "the date would be more than %d years from year 0", maxYear)
}

// shiftOnClocks moves a date or a timestamp. Hours and less are lengths of time, and days and more keep the time of day.
func shiftOnClocks(zone value.Zone, v value.Value, amount int64, unit value.Unit) (time.Time, error) {
	if unit < value.Day || amount == 0 {
		return shiftTime(zone.Instant(v), amount, unit)
	}
	wall, err := shiftTime(zone.Wall(v), amount, unit)
	return zone.InstantAt(wall), err
}

func shiftTime(t time.Time, amount int64, unit value.Unit) (time.Time, error) {
	step, limit := microsIn[unit], 2*maxYear*366*microsIn[value.Day]
	months, byMonths := monthsIn[unit]
	if byMonths {
		step, limit = months, 2*maxYear*12
	}
	if amount > limit/step || amount < -limit/step {
		return t, errBeyondCalendar()
	}
	amount *= step
	if byMonths {
		last := lastDayOf(t.Year(), t.Month()+time.Month(amount))
		t = time.Date(last.Year(), last.Month(), min(t.Day(), last.Day()), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
	} else {
		t = time.Unix(t.Unix()+amount/1e6, int64(t.Nanosecond())+amount%1e6*1e3).UTC()
	}
	if year := t.Year(); year > maxYear || year < -maxYear {
		return t, errBeyondCalendar()
	}
	return t, nil
}

func temporalOf(env *Env, kind value.Type, instant time.Time) value.Value {
	return env.Zone.CoerceEach(value.OfTimestamp(instant), kind)
}

func shiftDate(direction int64) func(*Env, Site) (Eval, error) {
	return func(_ *Env, site Site) (Eval, error) {
		return func(env *Env, args []value.Value) (value.Value, error) {
			amount, unit := args[1].Long(), value.Day
			if args[1].Kind() == value.Interval {
				amount, unit = args[1].Interval()
			}
			if site.Result == value.Date {
				wall, err := shiftTime(args[0].Time(), direction*amount, unit)
				return value.OfDate(wall), err
			}
			t, err := shiftOnClocks(env.Zone, args[0], direction*amount, unit)
			return value.OfTimestamp(t), err
		}, nil
	}
}

func shiftByTime(direction time.Duration) func(*Env, Site) (Eval, error) {
	return func(_ *Env, site Site) (Eval, error) {
		return func(env *Env, args []value.Value) (value.Value, error) {
			length := direction * timeOfDay(env, args[1])
			if site.Result == value.Time {
				return value.OfTime(env.Zone.Wall(args[0]).Add(length)), nil
			}
			return value.OfTimestamp(momentOf(env, args[0]).Add(length)), nil
		}, nil
	}
}

const secondsPerDay = 24 * 60 * 60

func epochDay(t time.Time) int64 { return floorTo(t.Unix(), secondsPerDay) / secondsPerDay }

func unitsBetween(start, end time.Time, unit value.Unit) int64 {
	if end.Before(start) {
		return -unitsBetween(end, start, unit)
	}
	months, byMonths := monthsIn[unit]
	if !byMonths {
		micros := (end.Unix()-start.Unix())*1e6 + floorTo(int64(end.Nanosecond()-start.Nanosecond()), 1e3)/1e3
		return micros / microsIn[unit]
	}
	whole := (end.Year()-start.Year())*12 + int(end.Month()-start.Month())
	if end.Sub(midnightOn(end.Year(), end.Month(), 1)) < start.Sub(midnightOn(start.Year(), start.Month(), 1)) {
		whole--
	}
	return int64(whole) / months
}

// fullYear reads a two-digit year as 1970 to 2069.
func fullYear(year int64) int64 { return 1970 + (year+30)%100 }

// periodMonths counts the months from year 0 to a period.
func periodMonths(period int64) (int64, bool) {
	year, month := period/100, period%100
	if year < 100 {
		year = fullYear(year)
	}
	return year*12 + month - 1, month >= 1 && month <= 12 && year >= 1000 && year <= 9999
}
