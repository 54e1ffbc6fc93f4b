package function

import (
	"regexp"
	"strings"
	"time"

	"pplproxy/internal/value"
)

// The functions of the convert command. Each leaves a number as it is, as a double.

func init() { register("Conversion", convertFunctions) }

var convertFunctions = []Function{
	textToNumber("$auto", func(text string) (float64, bool) {
		if kilobytes, ok := inKilobytes(text); ok {
			return kilobytes, true
		}
		return numberWithUnit(text)
	}),
	textToNumber("$num", numberWithUnit),
	textToNumber("$memk", inKilobytes),
	textToNumber("$rmunit", func(text string) (float64, bool) { return plainNumber(leadingDigits.FindString(text)) }),
	textToNumber("$rmcomma", func(text string) (float64, bool) {
		number, ok := plainNumber(strings.ReplaceAll(text, ",", ""))
		return number, ok && !strings.ContainsAny(text, "eE")
	}),
	textToNumber("$dur2sec", clockReading(`^(?:(\d+)\+)?([01]?\d|2[0-3]):([0-5]?\d):([0-5]?\d)$`, 86400, 3600, 60, 1)),
	textToNumber("$mstime", clockReading(`^(\d?\d):([0-5]?\d)(\.\d{1,3})?$`, 60, 1, 1)),
	{
		Name: "$mktime", Sig: takes(aScalar, aString).returns(value.Double),
		Prepare: func(_ *Env, site Site) (Eval, error) {
			layout := strptimeLayout.Replace(site.Constants[1].Text())
			namesZone := strings.Contains(layout, "MST") || strings.Contains(layout, "Z07")
			return func(env *Env, args []value.Value) (value.Value, error) {
				if number, ok := value.AsNumber(args[0]); ok {
					return value.OfDouble(number.Double()), nil
				}
				if args[0].Kind().IsTemporal() {
					return value.OfDouble(float64(env.Zone.Instant(args[0]).Unix())), nil
				}
				t, err := time.ParseInLocation(layout, strings.TrimSpace(args[0].Text()), time.UTC)
				if namesZone { // which may be an abbreviation of the query's own
					t, err = time.ParseInLocation(layout, strings.TrimSpace(args[0].Text()), env.Zone.Location())
				} else {
					t = env.Zone.InstantAt(t)
				}
				if err != nil || layout == "" {
					return value.Null, nil
				}
				return value.OfDouble(float64(t.Unix())), nil
			}, nil
		},
	},
}

// strptimeLayout turns a strftime format into one of Go, which reads a fraction of a second unasked.
var strptimeLayout = strings.NewReplacer(
	"%Y", "2006", "%y", "06", "%m", "01", "%b", "Jan", "%B", "January", "%d", "02", "%e", "_2", "%j", "002",
	"%a", "Mon", "%A", "Monday", "%H", "15", "%k", "15", "%I", "03", "%p", "PM", "%M", "04", "%S", "05",
	"%F", "2006-01-02", "%T", "15:04:05", "%X", "15:04:05", "%x", "01/02/2006", "%Z", "MST", "%z", "Z0700", "%:z", "Z07:00",
	".%f", "", ".%N", "", ".%Q", "", ".%3N", "", ".%6N", "", ".%9N", "", ".%3Q", "", ".%6Q", "", "%%", "%",
)

func textToNumber(name string, read func(string) (float64, bool)) Function {
	return Function{
		Name: name, Sig: takes(aScalar).returns(value.Double), Prints: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if args[0].Kind().IsNumeric() {
				return value.OfDouble(args[0].Double()), nil
			}
			if number, ok := read(strings.TrimSpace(args[0].Text())); ok {
				return value.OfDouble(number), nil
			}
			return value.Null, nil
		},
	}
}

var (
	leadingDigits = regexp.MustCompile(`^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)
	memorySize    = regexp.MustCompile(`^([-+]?\d+\.?\d*)([kmg]?)$`)
	kilobytesIn   = map[string]float64{"": 1, "k": 1, "m": 1 << 10, "g": 1 << 20}
)

func plainNumber(text string) (float64, bool) {
	number, ok := value.ParseNumber(text)
	return number.Double(), ok
}

func numberWithUnit(text string) (float64, bool) {
	if number, ok := plainNumber(strings.ReplaceAll(text, ",", "")); ok {
		return number, text[0] != ','
	}
	digits := leadingDigits.FindString(text)
	if unit := strings.TrimSpace(text[len(digits):]); unit == "" || strings.IndexByte("0123456789.", unit[0]) >= 0 {
		return 0, false
	}
	return plainNumber(digits)
}

func inKilobytes(text string) (float64, bool) {
	parts := memorySize.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, false
	}
	number, ok := plainNumber(parts[1])
	return number * kilobytesIn[parts[2]], ok
}

// clockReading reads a number, or the sum of a pattern's groups times their seconds.
func clockReading(pattern string, seconds ...float64) func(string) (float64, bool) {
	form := regexp.MustCompile(pattern)
	return func(text string) (total float64, ok bool) {
		parts := form.FindStringSubmatch(text)
		if parts == nil {
			return plainNumber(text)
		}
		for i, part := range parts[1:] {
			number, _ := plainNumber(part)
			total += number * seconds[i]
		}
		return total, true
	}
}
