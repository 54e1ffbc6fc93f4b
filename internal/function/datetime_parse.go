package function

import (
	"math"
	"strconv"
	"strings"
	"time"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

var compoundSpecifiers = strings.NewReplacer("%%", "%%", "%T", "%H:%i:%s", "%r", "%h:%i:%s %p")

// dateReader reads text by MySQL's specifiers. A part that was not read is -1.
type dateReader struct {
	rest   string
	failed bool

	year, month, day, yearDay   int
	hour, minute, second, nanos int
	half                        int // 0 before noon, 1 after
}

func parseByFormat(env *Env, args []value.Value) (value.Value, error) {
	r := dateReader{rest: args[0].Text(), year: -1, month: -1, day: -1, yearDay: -1, hour: -1, minute: -1, second: -1, half: -1}
	format := compoundSpecifiers.Replace(args[1].Text())
	for i := 0; i < len(format) && !r.failed; i++ {
		if format[i] == '%' && i+1 < len(format) {
			i++
			r.part(format[i])
		} else {
			r.literal(format[i])
		}
	}
	hasDate := min(r.year, r.month, r.day) >= 0 || min(r.year, r.yearDay) >= 0
	if r.failed || (!hasDate && min(r.hour, r.minute, r.second) < 0) {
		return value.Null, nil
	}
	if r.half >= 0 && r.hour >= 1 && r.hour <= 12 {
		r.hour = r.hour%12 + 12*r.half
	}
	day, valid := value.OfDate(env.Zone.WallAt(env.Now)).Time(), true
	if min(r.year, r.month, r.day) >= 0 {
		day = midnightOn(r.year, time.Month(r.month), r.day)
		valid = monthOf(day) == r.month && day.Day() == r.day
	} else if hasDate {
		day = midnightOn(r.year, 1, r.yearDay)
		valid = day.Year() == r.year
	}
	if !valid || r.hour > 23 || r.minute > 59 || r.second > 59 {
		return value.Null, malformed(args[0], "date and time")
	}
	seconds := max(r.hour, 0)*3600 + max(r.minute, 0)*60 + max(r.second, 0)
	return env.timestampAt(time.Unix(day.Unix()+int64(seconds), int64(r.nanos))), nil
}

func (r *dateReader) part(specifier byte) {
	switch specifier {
	case 'Y', 'X', 'x':
		r.year = r.number(4)
	case 'y':
		r.year = 2000 + r.number(2)
	case 'm', 'c':
		r.month = r.number(2)
	case 'b', 'M':
		r.month = 1 + r.name(12, func(i int) string { return time.Month(i + 1).String() })
	case 'd', 'e':
		r.day = r.number(2)
	case 'D':
		r.day = r.number(2)
		r.rest = strings.TrimLeft(r.rest, "stndrh")
	case 'j':
		r.yearDay = r.number(3)
	case 'a', 'W':
		r.name(7, func(i int) string { return time.Weekday(i).String() })
	case 'w', 'U', 'u', 'V', 'v':
		r.number(2)
	case 'H', 'k', 'h', 'I', 'l':
		r.hour = r.number(2)
	case 'p':
		r.half = r.name(2, func(i int) string { return [...]string{"AM", "PM"}[i] })
	case 'i':
		r.minute = r.number(2)
	case 's', 'S':
		r.second = r.number(2)
	case 'f':
		before := len(r.rest)
		r.nanos = r.number(9)
		r.nanos *= int(math.Pow10(9 - before + len(r.rest)))
	default:
		r.literal(specifier)
	}
}

func (r *dateReader) literal(c byte) {
	if r.rest == "" || r.rest[0] != c {
		r.failed = true
		return
	}
	r.rest = r.rest[1:]
}

func (r *dateReader) number(maxDigits int) int {
	r.rest = strings.TrimLeft(r.rest, " ") // as in a padded day
	length := min(maxDigits, len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789")))
	n, err := strconv.Atoi(r.rest[:length])
	r.rest, r.failed = r.rest[length:], r.failed || err != nil
	return n
}

// name reads one of count names, in any case, whole or as its first three letters.
func (r *dateReader) name(count int, nameOf func(int) string) int {
	i, rest, ok := schema.CutName(r.rest, count, nameOf)
	r.rest = rest
	r.failed = r.failed || !ok
	return i
}
