package indexname

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// CreatedAs is the setting in which the copy of an index keeps the date math that the original was created
// with. The cluster's own index.provided_name cannot be set. No node has the attribute, so it excludes none.
const CreatedAs = "index.routing.allocation.exclude.pplproxy_created_as"

// IsDateMath reports whether a term is like <logs-{now/d}>.
func IsDateMath(term string) bool {
	return len(term) > 2 && term[0] == '<' && term[len(term)-1] == '>'
}

// dateOrEscape finds an escaped character, or a date with its format.
var dateOrEscape = regexp.MustCompile(`\\.|\{[^{}]*(\{[^{}]*\})?\}`)

func replaceDates(term string, replace func(date string) (string, bool)) (name string, ok bool) {
	ok = true
	name = dateOrEscape.ReplaceAllStringFunc(term[1:len(term)-1], func(found string) string {
		if found[0] == '\\' {
			return found[1:]
		}
		text, known := replace(found[1 : len(found)-1])
		ok = ok && known
		return text
	})
	return name, ok
}

// At returns the name that date math stands for at a time. It reports false unless the
// dates count from now and are written in years, months, days, hours, minutes and seconds.
func At(term string, now time.Time) (string, bool) {
	return replaceDates(term, func(date string) (string, bool) {
		math, options, _ := strings.Cut(strings.TrimSuffix(date, "}"), "{")
		format, zoneName, _ := strings.Cut(options, "|")
		zone, ok := zoneOf(zoneName)
		if !ok || !dateMath.MatchString(math) {
			return "", false
		}
		at := now.In(zone)
		for _, step := range dateStep.FindAllStringSubmatch(math, -1) {
			if step[1] == "/" {
				at = roundDown(at, step[3])
			} else {
				count, _ := strconv.Atoi(step[1] + cmp.Or(step[2], "1")) // the pattern has checked it
				at = add(at, count, step[3])
			}
		}
		return formatDate(at, cmp.Or(format, "yyyy.MM.dd"))
	})
}

var (
	dateMath = regexp.MustCompile(`^now([+-]\d{0,6}[yMwdhHms]|/[yMwdhHms])*$`)
	dateStep = regexp.MustCompile(`([/+-])(\d*)([yMwdhHms])`)
)

func zoneOf(name string) (*time.Location, bool) {
	if offset, err := time.Parse("Z07:00", name); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(name, seconds), true
	}
	zone, err := time.LoadLocation(name)
	return zone, err == nil
}

var lengthOf = map[string]time.Duration{"h": time.Hour, "H": time.Hour, "m": time.Minute, "s": time.Second}

func add(at time.Time, count int, unit string) time.Time {
	switch unit {
	case "y":
		return add(at, 12*count, "M")
	case "M":
		later := at.AddDate(0, count, 0)
		if later.Day() != at.Day() { // the month is too short, so its last day counts
			return later.AddDate(0, 0, -later.Day())
		}
		return later
	case "w":
		return at.AddDate(0, 0, 7*count)
	case "d":
		return at.AddDate(0, 0, count)
	}
	return at.Add(time.Duration(count) * lengthOf[unit])
}

func roundDown(at time.Time, unit string) time.Time {
	year, month, day := at.Date()
	switch unit {
	case "y":
		month, day = time.January, 1
	case "M":
		day = 1
	case "w":
		day -= (int(at.Weekday()) + 6) % 7
	case "h", "H", "m", "s":
		sinceHour := time.Duration(at.Minute())*time.Minute + time.Duration(at.Second())*time.Second
		return at.Add(-(sinceHour % lengthOf[unit]))
	}
	return time.Date(year, month, day, 0, 0, 0, 0, at.Location())
}

var formatField = regexp.MustCompile(`y+|u+|M+|d+|H+|m+|s+|[A-Za-z'\[\]#]`)

func formatDate(at time.Time, format string) (text string, ok bool) {
	numbers := map[string]int{
		"yyyy": at.Year(), "uuuu": at.Year(), "yy": at.Year() % 100, "uu": at.Year() % 100, "MM": int(at.Month()), "M": int(at.Month()),
		"dd": at.Day(), "d": at.Day(), "HH": at.Hour(), "H": at.Hour(), "mm": at.Minute(), "ss": at.Second(),
	}
	ok = true
	text = formatField.ReplaceAllStringFunc(format, func(field string) string {
		number, known := numbers[field]
		ok = ok && known
		return fmt.Sprintf("%0*d", len(field), number)
	})
	return text, ok
}
