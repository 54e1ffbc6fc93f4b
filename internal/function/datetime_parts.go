package function

import (
	"maps"
	"slices"
	"strings"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { register(dateAndTime, datePartFunctions) }

var datePartFunctions = []Function{
	datePart("year", "The year.", aDate, time.Time.Year),
	datePart("quarter", "The quarter, from 1 to 4.", aDate, quarterOf),
	datePart("month", "The month, from 1 to 12.", aDate, monthOf, "month_of_year"),
	datePart("day", "The day of the month.", aDate, time.Time.Day, "dayofmonth", "day_of_month"),
	datePart("dayofyear", "The day of the year, from 1.", aDate, time.Time.YearDay, "day_of_year"),
	datePart("dayofweek", "The day of the week, from 1 for Sunday to 7.", aDate,
		func(t time.Time) int { return int(t.Weekday()) + 1 }, "day_of_week"),
	datePart("weekday", "The day of the week, from 0 for Monday to 6.", aMoment,
		func(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }),
	datePart("hour", "The hour, from 0 to 23.", aClockTime, time.Time.Hour, "hour_of_day"),
	datePart("minute", "The minute of the hour.", aClockTime, time.Time.Minute, "minute_of_hour"),
	datePart("minute_of_day", "Minutes since midnight.", aClockTime, func(t time.Time) int { return t.Hour()*60 + t.Minute() }),
	datePart("second", "The second of the minute.", aClockTime, time.Time.Second, "second_of_minute"),
	datePart("microsecond", "The microsecond of the second.", aClockTime, microsecondOf),
	ofMoment("dayname", "The English name of the weekday.", aDate, value.String,
		func(t time.Time) value.Value { return value.OfString(t.Weekday().String()) }),
	ofMoment("monthname", "The English name of the month.", aDate, value.String,
		func(t time.Time) value.Value { return value.OfString(t.Month().String()) }),
	ofMoment("last_day", "The last day of the month.", aDate, value.Date,
		func(t time.Time) value.Value { return value.OfDate(lastDayOf(t.Year(), t.Month())) }),
	{
		Name: "week", Aliases: []string{"week_of_year", "weekofyear"},
		Doc: "The week of the year by a mode from 0 (default) to 7. Weeks start on Sunday in even modes and Monday in odd ones. " +
			"Week 1 is the first with 7 days in the year (modes 0, 2, 5, 7), 5 days (1, 3) or 4 days (4, 6). " +
			"Earlier days are week 0 in modes 0, 1, 4 and 5, and otherwise belong to the year before.",
		Sig: takes(aDate).optional(anInteger).returns(value.Int), Eval: byWeekMode(weekNumber),
	},
	{
		Name: "yearweek", Doc: "The year and week as one number, such as 202034, by a mode as for week.",
		Sig: takes(aDate).optional(anInteger).returns(value.Int),
		Eval: byWeekMode(func(t time.Time, mode int) int {
			year, week := yearAndWeek(t, mode)
			return year*100 + week
		}),
	},
	{
		Name: "extract", Usage: "extract(part from timestamp)",
		Doc: "One part as a bigint: microsecond, second, minute, hour, day, week (ISO), month, quarter or year. " +
			"A range such as `day_minute` or `year_month` gives the digits of those parts in a row.",
		Sig: takes(aString, aMoment).returns(value.Long), Prepare: prepareDateParts,
	},
}

// ofMoment is a function of its argument's wall time.
func ofMoment(name, doc string, param Param, result value.Type, f func(time.Time) value.Value) Function {
	return Function{
		Name: name, Doc: doc, Sig: takes(param).returns(result),
		Eval: func(env *Env, args []value.Value) (value.Value, error) { return f(env.Zone.Wall(args[0])), nil },
	}
}

func datePart(name, doc string, param Param, part func(time.Time) int, aliases ...string) Function {
	f := ofMoment(name, doc, param, value.Int, func(t time.Time) value.Value { return value.OfInt(part(t)) })
	f.Aliases = aliases
	return f
}

func monthOf(t time.Time) int       { return int(t.Month()) }
func quarterOf(t time.Time) int     { return (monthOf(t) + 2) / 3 }
func microsecondOf(t time.Time) int { return t.Nanosecond() / 1000 }

func isoWeekOf(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

func midnightOn(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func lastDayOf(year int, month time.Month) time.Time { return midnightOn(year, month+1, 0) }

func startOfWeek(t time.Time, first time.Weekday) time.Time {
	return midnightOn(t.Year(), t.Month(), t.Day()-int(t.Weekday()-first+7)%7)
}

// daysInFirstWeek follows the plugin, where MySQL has 4 for modes 1 and 3.
var daysInFirstWeek = [...]int{7, 5, 7, 5, 4, 7, 4, 7}

// yearAndWeek gives a week to the year in which it has enough of its last days.
func yearAndWeek(t time.Time, mode int) (year, week int) {
	deciding := startOfWeek(t, time.Weekday(mode%2)).AddDate(0, 0, 7-daysInFirstWeek[mode])
	return deciding.Year(), (deciding.YearDay() + 6) / 7
}

func weekNumber(t time.Time, mode int) int {
	year, week := yearAndWeek(t, mode)
	if year < t.Year() && mode&2 == 0 {
		return 0
	}
	return week
}

func byWeekMode(f func(t time.Time, mode int) int) Eval {
	return func(env *Env, args []value.Value) (value.Value, error) {
		var mode int64
		if len(args) == 2 {
			mode = args[1].Long()
		}
		if mode < 0 || mode > 7 {
			return value.Null, diag.New(diag.Evaluation, "a week mode must be from 0 to 7, not %d", mode)
		}
		return value.OfInt(f(env.Zone.Wall(args[0]), int(mode))), nil
	}
}

// digitGroup is a part of a timestamp that is always below limit.
type digitGroup struct {
	name  string
	of    func(time.Time) int
	limit int64
}

var extractable = func() map[string][]digitGroup {
	parts := map[string][]digitGroup{"week": {{of: isoWeekOf}}, "quarter": {{of: quarterOf}}}
	for _, run := range [][]digitGroup{
		{{"year", time.Time.Year, 0}, {"month", monthOf, 100}},
		{
			{"day", time.Time.Day, 0}, {"hour", time.Time.Hour, 100}, {"minute", time.Time.Minute, 100},
			{"second", time.Time.Second, 100}, {"microsecond", microsecondOf, 1e6},
		},
	} {
		for i, first := range run {
			parts[first.name] = run[i : i+1]
			for j := i + 1; j < len(run); j++ {
				parts[first.name+"_"+run[j].name] = run[i : j+1]
			}
		}
	}
	return parts
}()

func parseExtracted(part string) ([]digitGroup, error) {
	groups, ok := extractable[strings.ToLower(part)]
	if !ok {
		return nil, diag.New(diag.Syntax, "cannot extract %q", part).Suggest(part, slices.Sorted(maps.Keys(extractable)))
	}
	return groups, nil
}

func prepareDateParts(env *Env, site Site) (Eval, error) {
	return withDerived(0, parseExtracted, func(groups []digitGroup, args []value.Value) (value.Value, error) {
		var digits int64
		wall := env.Zone.Wall(args[1])
		for _, group := range groups {
			digits = digits*group.limit + int64(group.of(wall))
		}
		return value.OfLong(digits), nil
	})(env, site)
}
