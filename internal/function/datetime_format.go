package function

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"pplproxy/internal/value"
)

func init() { register(dateAndTime, dateFormatFunctions) }

var dateFormatFunctions = []Function{
	{
		Name: "date_format",
		Doc: "The timestamp as text, by MySQL's specifiers: `%Y %y` year; `%m %c %b %M` month; `%d %e %D %j` day; `%a %W %w` weekday; " +
			"`%H %k %h %I %l %p` hour; `%i` minute; `%s %S %f` second; `%T %r` time; `%U %u %V %v %X %x` week and its year. " +
			"A format with no `%` is read as Java's, such as `yyyy-MM-dd HH:mm`.",
		Sig: takes(aMoment, aString).returns(value.String),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			return formatDate(env.Zone.Wall(args[0]), args[1].Text(), false), nil
		},
	},
	{
		Name: "time_format", Doc: "date_format for the time of day: a year, month or day is zeros, and any other date specifier gives null.",
		Sig: takes(aTemporal, aString).returns(value.String),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			return formatDate(env.Zone.Wall(args[0]), args[1].Text(), true), nil
		},
	},
	{
		Name: "get_format", Usage: "get_format(type, standard)",
		Doc: "The date_format of a date, time or timestamp in the standard 'USA', 'JIS', 'ISO', 'EUR' or 'INTERNAL'.",
		Sig: takes(aString, aString).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if format, ok := standardFormats[strings.ToLower(args[0].Text()+" "+args[1].Text())]; ok {
				return value.OfString(format), nil
			}
			return value.Null, nil
		},
	},
	{
		Name: "strftime",
		Doc: "A timestamp or Unix time (seconds; milliseconds from 10^11 on) as text, by POSIX specifiers: `%Y %y %C %G %g` year; " +
			"`%m %b %B` month; `%d %e %j` day; `%a %A %w` weekday; `%U %V` week; `%H %k %I %p` hour; `%M` minute; `%S %s` second; " +
			"`%f %Q %N %3N` fraction; `%F %x %T %X %c %+` whole; `%Z %z %:z %Ez` zone. Names are abbreviated.",
		Sig: takes(aNumberOrMoment, aString).returns(value.String), Eval: formatUnixTime,
	},
	{
		Name: "str_to_date",
		Doc:  "The timestamp that a string spells in a format as for date_format; null if it does not fit, or has neither a whole date nor a whole time.",
		Sig:  takes(aText, aString).returns(value.Timestamp), Eval: parseByFormat,
	},
}

var standardFormats = map[string]string{
	"date usa": "%m.%d.%Y", "date jis": "%Y-%m-%d", "date iso": "%Y-%m-%d", "date eur": "%d.%m.%Y", "date internal": "%Y%m%d",
	"time usa": "%h:%i:%s %p", "time jis": "%H:%i:%s", "time iso": "%H:%i:%s", "time eur": "%H.%i.%s", "time internal": "%H%i%s",
	"timestamp usa": "%Y-%m-%d %H.%i.%s", "timestamp jis": "%Y-%m-%d %H:%i:%s", "timestamp iso": "%Y-%m-%d %H:%i:%s",
	"timestamp eur": "%Y-%m-%d %H.%i.%s", "timestamp internal": "%Y%m%d%H%i%s",
}

// specifier appends one part of a time.
type specifier func(out []byte, t time.Time) []byte

func byLayout(layout string) specifier {
	return func(out []byte, t time.Time) []byte { return t.AppendFormat(out, layout) }
}

func byNumber(verb string, of func(time.Time) int) specifier {
	return func(out []byte, t time.Time) []byte { return fmt.Appendf(out, verb, of(t)) }
}

func byWeek(mode int) specifier {
	return byNumber("%d", func(t time.Time) int { return weekNumber(t, mode) })
}

func byWeekYear(mode int) specifier {
	return byNumber("%d", func(t time.Time) int {
		year, _ := yearAndWeek(t, mode)
		return year
	})
}

func byFraction(digits int) specifier {
	return func(out []byte, t time.Time) []byte {
		return fmt.Appendf(out, "%09d", t.Nanosecond())[:len(out)+digits]
	}
}

func weekdayOf(t time.Time) int { return int(t.Weekday()) }

func isoYearOf(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}

var (
	mysqlSpecifiers = map[byte]specifier{
		'Y': byLayout("2006"), 'y': byLayout("06"), 'm': byLayout("01"), 'c': byLayout("01"), 'b': byLayout("Jan"),
		'M': byLayout("January"), 'd': byLayout("02"), 'e': byLayout("2"), 'j': byLayout("002"), 'a': byLayout("Mon"),
		'W': byLayout("Monday"), 'w': byNumber("%d", weekdayOf), 'H': byLayout("15"), 'k': byNumber("%d", time.Time.Hour),
		'h': byLayout("03"), 'I': byLayout("03"), 'l': byLayout("3"), 'p': byLayout("PM"), 'i': byLayout("04"),
		's': byLayout("05"), 'S': byLayout("05"), 'f': byFraction(6), 'T': byLayout("15:04:05"), 'r': byLayout("03:04:05 PM"),
		'U': byWeek(0), 'u': byWeek(1), 'V': byWeek(2), 'v': byWeek(3), 'X': byWeekYear(2), 'x': byWeekYear(3),
		'D': func(out []byte, t time.Time) []byte { return append(out, humanize.Ordinal(t.Day())...) },
	}
	zeroDateParts = map[byte]string{'Y': "0000", 'y': "00", 'm': "00", 'c': "0", 'd': "00", 'e': "0"}

	javaLetters = map[string]specifier{
		"yyyy": byLayout("2006"), "YYYY": byLayout("2006"), "y": byLayout("2006"), "yy": byLayout("06"), "YY": byLayout("06"),
		"M": byLayout("1"), "MM": byLayout("01"), "MMM": byLayout("Jan"), "MMMM": byLayout("January"),
		"d": byLayout("2"), "dd": byLayout("02"), "D": byNumber("%d", time.Time.YearDay), "DDD": byLayout("002"),
		"E": byLayout("Mon"), "EEE": byLayout("Mon"), "EEEE": byLayout("Monday"), "a": byLayout("PM"),
		"H": byNumber("%d", time.Time.Hour), "HH": byLayout("15"), "h": byLayout("3"), "hh": byLayout("03"),
		"m": byLayout("4"), "mm": byLayout("04"), "s": byLayout("5"), "ss": byLayout("05"),
		"S": byFraction(1), "SS": byFraction(2), "SSS": byFraction(3), "SSSSSS": byFraction(6), "SSSSSSSSS": byFraction(9),
	}

	posixSpecifiers = func() map[string]specifier {
		specifiers := map[string]specifier{
			"f": byFraction(6), "N": byFraction(9), "Q": byFraction(3), "w": byNumber("%d", weekdayOf),
			"k": byNumber("%2d", time.Time.Hour), "V": byNumber("%02d", isoWeekOf), "G": byNumber("%04d", isoYearOf),
			"g": byNumber("%02d", func(t time.Time) int { return isoYearOf(t) % 100 }),
			"C": byNumber("%02d", func(t time.Time) int { return t.Year() / 100 }),
			"U": byNumber("%02d", func(t time.Time) int { return weekNumber(t, 0) }),
			"s": func(out []byte, t time.Time) []byte { return strconv.AppendInt(out, t.Unix(), 10) },
			"Ez": byNumber("%+d", func(t time.Time) int {
				_, seconds := t.Zone()
				return seconds / 60
			}),
		}
		for name, layout := range map[string]string{
			"Y": "2006", "y": "06", "m": "01", "b": "Jan", "B": "Jan", "d": "02", "e": "_2", "j": "002", "a": "Mon", "A": "Mon",
			"H": "15", "I": "03", "p": "PM", "M": "04", "S": "05", "T": time.TimeOnly, "X": time.TimeOnly, "F": time.DateOnly,
			"x": "01/02/2006", "c": "Mon Jan 02 15:04:05 2006", "+": "Mon Jan 02 15:04:05 MST 2006", "%": "%",
			"Z": "MST", "z": "-0700", ":z": "-07:00", "::z": "-07:00:00", ":::z": "-07",
		} {
			specifiers[name] = byLayout(layout)
		}
		for digits := 1; digits <= 9; digits++ {
			specifiers[strconv.Itoa(digits)+"N"], specifiers[strconv.Itoa(digits)+"Q"] = byFraction(digits), byFraction(3)
		}
		specifiers["6Q"], specifiers["9Q"] = byFraction(6), byFraction(9)
		return specifiers
	}()
)

func formatDate(t time.Time, format string, timeOnly bool) value.Value {
	if !strings.Contains(format, "%") {
		return value.OfString(formatByLetters(t, format))
	}
	out := make([]byte, 0, 32)
	for i := 0; i < len(format); i++ {
		if format[i] != '%' || i+1 == len(format) {
			out = append(out, format[i])
			continue
		}
		i++
		switch write, known := mysqlSpecifiers[format[i]]; {
		case !known:
			out = append(out, format[i])
		case timeOnly && zeroDateParts[format[i]] != "":
			out = append(out, zeroDateParts[format[i]]...)
		case timeOnly && strings.IndexByte("HkhIlpisSfTr", format[i]) < 0:
			return value.Null
		default:
			out = write(out, t)
		}
	}
	return value.OfString(string(out))
}

func formatByLetters(t time.Time, format string) string {
	var out []byte
	for format != "" {
		if format[0] == '\'' {
			var quoted string
			quoted, format, _ = strings.Cut(format[1:], "'")
			out = append(out, quoted...)
			continue
		}
		length := 1
		for length < len(format) && format[length] == format[0] {
			length++
		}
		if write, ok := javaLetters[format[:length]]; ok {
			out = write(out, t)
		} else {
			out = append(out, format[:length]...)
		}
		format = format[length:]
	}
	return string(out)
}

// strftime writes t, in its own location, by POSIX specifiers. An unknown one stays as it is.
func strftime(t time.Time, format string) string {
	const longestName = len(":::z")
	out := make([]byte, 0, 32)
	for {
		before, rest, found := strings.Cut(format, "%")
		out = append(out, before...)
		if !found {
			return string(out)
		}
		length := min(longestName, len(rest))
		for length > 0 && posixSpecifiers[rest[:length]] == nil {
			length--
		}
		format = rest[length:]
		if length == 0 {
			out = append(out, '%')
		} else {
			out = posixSpecifiers[rest[:length]](out, t)
		}
	}
}

func formatUnixTime(env *Env, args []value.Value) (value.Value, error) {
	t := env.Zone.Instant(args[0])
	if args[0].Kind().IsNumeric() {
		switch size := math.Abs(args[0].Double()); {
		case size < unixTimeEnd:
			t = afterEpoch(args[0], 0)
		case size >= 1e11 && size < unixTimeEnd*1000:
			t = afterEpoch(args[0], -3)
		default:
			return value.Null, nil
		}
	}
	return value.OfString(strftime(t.In(env.Zone.Location()), args[1].Text())), nil
}
