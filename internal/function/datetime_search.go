package function

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"pplproxy/internal/value"
)

// SearchTime is the stretch of time that the value of a search term names, as the cluster
// would read it: `2025-03-01` is a whole day, and `now-1h/h` a whole hour.
type SearchTime struct {
	First, Last time.Time
	// FromNow is set if it depends on when the query started.
	FromNow bool
}

var (
	dateMathStep  = regexp.MustCompile(`^(?:([+-])(\d{0,9})|/)([yMwdhHms])`)
	dateMathUnits = map[string]value.Unit{
		"y": value.Year, "M": value.Month, "w": value.Week, "d": value.Day,
		"h": value.Hour, "H": value.Hour, "m": value.Minute, "s": value.Second,
	}
	// isoClock finds the minutes, the seconds and their fraction in ISO 8601.
	isoClock = regexp.MustCompile(`T\d+(:\d+)?(:\d+)?([.,])?`)
	// The cluster also takes a date without its day, and a time without its minutes.
	withoutDay     = regexp.MustCompile(`^\d{4}-\d\d$`)
	withoutMinutes = regexp.MustCompile(`(T\d\d)($|[Z+-])`)
)

// ReadSearchTime reads a date, a timestamp, or the cluster's date math. It is false for other text.
func ReadSearchTime(env *Env, text string) (SearchTime, bool) {
	if steps, ok := strings.CutPrefix(text, "now"); ok {
		now := env.Now.Truncate(time.Millisecond)
		return SearchTime{First: now, Last: now, FromNow: true}.after(steps, env.Zone)
	}
	anchor, steps, hasSteps := strings.Cut(text, "||")
	written, ok := env.Zone.Parse(withoutMinutes.ReplaceAllString(withoutDay.ReplaceAllString(anchor, "${0}-01"), "${1}:00${2}"))
	if !ok || written.Kind() == value.Time {
		return SearchTime{}, false
	}
	first := env.Zone.Instant(written)
	length := time.Nanosecond
	switch clock := isoClock.FindStringSubmatch(anchor); {
	case hasSteps:
	case written.Kind() == value.Date:
		length = env.Zone.Reaches(written.Time().AddDate(0, 0, 1)).Sub(first)
	case clock != nil && clock[1] == "":
		length = time.Hour
	case clock != nil && clock[2] == "":
		length = time.Minute
	case clock != nil && clock[3] == "":
		length = time.Second
	}
	return SearchTime{First: first, Last: first.Add(length - time.Nanosecond)}.after(steps, env.Zone)
}

// after applies steps such as -1d and /h.
func (s SearchTime) after(steps string, zone value.Zone) (SearchTime, bool) {
	for steps != "" {
		step := dateMathStep.FindStringSubmatch(steps)
		if step == nil {
			return s, false
		}
		steps = steps[len(step[0]):]
		unit := dateMathUnits[step[3]]
		if step[1] == "" {
			spans, _ := SpansOf(value.OfInterval(1, unit), zone)
			s.First = spans.Start(s.First)
			s.Last = spans.Next(s.Last).Add(-time.Nanosecond)
			continue
		}
		for _, end := range []*time.Time{&s.First, &s.Last} {
			var err error
			if *end, err = shiftOnClocks(zone, value.OfTimestamp(*end), signedAmount(step[1], step[2]), unit); err != nil {
				return s, false
			}
		}
	}
	return s, true
}

// signedAmount reads the number of a step, which is 1 if there is none.
func signedAmount(sign, digits string) int64 {
	amount, _ := strconv.ParseInt(sign+cmp.Or(digits, "1"), 10, 64)
	return amount
}
