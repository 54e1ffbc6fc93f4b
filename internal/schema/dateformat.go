package schema

import (
	"cmp"
	"strconv"
	"strings"
	"sync"
	"time"

	"pplproxy/internal/value"
)

// dateFormat is the format of a date mapping: alternatives joined by ||.
type dateFormat struct {
	parsers []func(string) (time.Time, bool)
	of      value.Type
}

func (f *dateFormat) parse(text string) (time.Time, bool) {
	for _, parse := range f.parsers {
		if t, ok := parse(text); ok {
			return t, true
		}
	}
	return time.Time{}, false
}

var dateFormats sync.Map // the text of a format to *dateFormat

func dateFormatOf(text string) *dateFormat {
	if known, ok := dateFormats.Load(text); ok {
		return known.(*dateFormat)
	}
	f := &dateFormat{}
	for name := range strings.SplitSeq(strings.TrimPrefix(cmp.Or(text, "strict_date_optional_time||epoch_millis"), "8"), "||") {
		name = strings.TrimSpace(name)
		parse, of := dateParser(name)
		f.parsers = append(f.parsers, parse)
		f.of, _ = value.Widen(f.of, of)
	}
	dateFormats.Store(strings.Clone(text), f)
	return f
}

var epochUnits = map[string]time.Duration{
	"epoch_second": time.Second, "epoch_millis": time.Millisecond, "epoch_micros": time.Microsecond,
}

// namedFormats are the cluster's built-in formats as patterns. In them, f is a
// fraction of any length and X an offset in any style.
var namedFormats = func() map[string]string {
	const optionalTime = "[-M[-d]]['T'[H[:m[:s[.f][,f]]]][X]]"
	formats := map[string]string{
		"date_optional_time": "y" + optionalTime, "strict_date_optional_time": "yyyy" + optionalTime,
		"strict_date_optional_time_nanos": "yyyy" + optionalTime, "iso8601": "yyyy" + optionalTime,
		"rfc3339_lenient": "yyyy" + optionalTime, "year": "y", "year_month": "y-M", "year_month_day": "y[-M[-d]]",
		"weekyear": "Y", "week_year": "Y", "weekyear_week": "Y-'W'w", "weekyear_week_day": "Y-'W'w-e",
		"basic_time": "HHmmss.fX", "basic_time_no_millis": "HHmmssX", "time": "H:m:s.fX", "time_no_millis": "H:m:sX",
	}
	for _, name := range []string{"time", "time_no_millis"} {
		formats["t_"+name], formats["basic_t_"+name] = "'T'"+formats[name], "'T'"+formats["basic_"+name]
	}
	for name, day := range map[string]string{"date": "y-M-d", "ordinal_date": "y-D", "week_date": "Y-'W'w-e"} {
		formats[name], formats[name+"_time"], formats[name+"_time_no_millis"] = day, day+"'T'H:m[:s[.f]][X]", day+"'T'H:m:s[X]"
	}
	for name, day := range map[string]string{"basic_date": "yyyyMMdd", "basic_ordinal_date": "yyyyDDD", "basic_week_date": "YYYY'W'wwe"} {
		formats[name], formats[name+"_time"], formats[name+"_time_no_millis"] = day, day+"'T'HHmmss[.f]X", day+"'T'HHmmssX"
	}
	for name, clock := range map[string]string{
		"hour": "H", "hour_minute": "H:m", "hour_minute_second": "H:m:s",
		"hour_minute_second_fraction": "H:m:s.f", "hour_minute_second_millis": "H:m:s.f",
	} {
		formats[name], formats["date_"+name] = clock, "y-M-d'T'"+clock
	}
	return formats
}()

// dateParser returns the parser of one alternative, and the type of what it reads.
func dateParser(name string) (func(string) (time.Time, bool), value.Type) {
	if unit, ok := epochUnits[name]; ok {
		return func(text string) (time.Time, bool) { return parseEpoch(text, unit) }, value.Timestamp
	}
	text, named := namedFormats[name]
	if !named {
		text, named = namedFormats[strings.TrimPrefix(name, "strict_")]
	}
	if !named {
		text = name
	}
	pattern := compileDatePattern(text)
	of := pattern.valueType()
	if named && of == value.Date && !strings.ContainsAny(text, "dDe") {
		of = value.Timestamp // the plugin's type for a year or a month
	}
	if !named || !strings.HasSuffix(text, "[X]]") {
		return pattern.parse, of
	}
	return func(text string) (time.Time, bool) {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return t, true
		}
		return pattern.parse(text)
	}, of
}

func parseEpoch(text string, unit time.Duration) (time.Time, bool) {
	if strings.ContainsAny(text, "eE") {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(f, 'f', -1, 64)
		}
	}
	digits, fraction, _ := strings.Cut(text, ".")
	whole, err := strconv.ParseInt(digits, 10, 64)
	var billionths uint64
	if err == nil && fraction != "" {
		billionths, err = strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	}
	nanos, perSecond := int64(billionths)*int64(unit)/int64(time.Second), int64(time.Second/unit)
	if strings.HasPrefix(text, "-") {
		nanos = -nanos
	}
	return time.Unix(whole/perSecond, whole%perSecond*int64(unit)+nanos), err == nil
}
