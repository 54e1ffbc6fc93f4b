package pushdown

import (
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// NamedZone has the cluster follow a time zone's changes of the clocks. It may not know the zone's name.
var NamedZone = NewFeature("namedZone", Rule)

var calendarIntervals = map[int64]string{1: "1M", 3: "1q", 12: "1y"}

// timeSpan is a span of a date field that the cluster is to group by.
type timeSpan struct {
	function.Spans
	zone value.Zone
	// One of months and length is zero.
	months int64
	length time.Duration
	// inWeeks is set if it starts on a Monday.
	inWeeks bool
}

// timeSpanKey takes the arguments of a span whose width is constant.
func (p *Planner) timeSpanKey(s *Search, key BucketKey, args []plan.Expr, width value.Value) (BucketKey, bool) {
	const longestMicros = 100 * 366 * 24 * 3600e6
	months, micros := function.SpanLength(width)
	_, unit := width.Interval()
	span := timeSpan{months: months, length: time.Duration(micros) * time.Microsecond, inWeeks: unit == value.Week}
	if len(args) > 2 {
		span.zone = p.Env.Zone
	}
	var err error
	span.Spans, err = function.SpansOf(width, span.zone)
	if err != nil || micros%1000 != 0 || micros > longestMicros || (months > 0 && calendarIntervals[months] == "") {
		return BucketKey{}, false
	}
	key.Kind = "date_histogram"
	if months > 0 {
		key.Options["calendar_interval"] = calendarIntervals[months]
	} else {
		key.Options["fixed_interval"] = milliseconds(span.length)
	}
	key.Members = func(raw gjson.Result) dsl.Object {
		start := time.UnixMilli(raw.Int())
		return TimeRange(key.Path, start, span.Next(start))
	}
	if span.zone == value.UTC {
		if span.inWeeks {
			key.Options["offset"] = "-3d" // 1970 began on a Thursday
		}
		key.Decode = func(raw gjson.Result) (value.Value, bool) { return storedValue(raw, args[0].Type()) }
		return key, true
	}
	if offset, ok := span.oneOffset(plan.TimeRangeOf(s.Logical, args[0], span.zone), p.Env.Now); ok {
		return span.atOffset(key, offset), true
	}
	if !p.Allows(NamedZone) {
		return BucketKey{}, false
	}
	return span.inNamedZone(key)
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) + "ms" }

// oneOffset looks for an offset from UTC that cuts a range of time as the zone does. For an open
// end it guesses how far the data goes, which at worst costs a second read.
func (s timeSpan) oneOffset(allowed plan.TimeRange, now time.Time) (time.Duration, bool) {
	const likelyYears = 10
	from, to := allowed.From, allowed.To
	if to.IsZero() {
		to = now.AddDate(1, 0, 0)
	}
	if from.IsZero() {
		from = to.AddDate(-likelyYears, 0, 0)
	}
	from, to = s.Start(from), s.Next(to)
	offset := s.zone.Offset(from)
	for _, change := s.zone.Steady(from); !change.IsZero() && !change.After(to); _, change = s.zone.Steady(change) {
		if moved := s.zone.Offset(change) - offset; moved != 0 && (s.length == 0 || moved%s.length != 0) {
			return 0, false
		}
	}
	return offset, offset%time.Minute == 0
}

// atOffset needs no knowledge of the zone in the cluster. Both ends of each bucket must be those of a span here.
func (s timeSpan) atOffset(key BucketKey, offset time.Duration) BucketKey {
	fixed := value.FixedZone(offset)
	if s.months > 0 {
		key.Options["time_zone"] = fixed.String()
	} else {
		shift := -offset
		if s.inWeeks {
			shift -= 3 * 24 * time.Hour
		}
		if shift %= s.length; shift != 0 {
			key.Options["offset"] = milliseconds(shift)
		}
	}
	key.Decode = func(raw gjson.Result) (value.Value, bool) {
		start := time.UnixMilli(raw.Int())
		end := start.In(fixed.Location()).AddDate(0, int(s.months), 0).Add(s.length)
		return value.OfTimestamp(start), s.Start(start).Equal(start) && s.Next(start).Equal(end)
	}
	return key
}

// inNamedZone leaves the changes of the clocks to the cluster. Each key must be the start of a span here too.
func (s timeSpan) inNamedZone(key BucketKey) (BucketKey, bool) {
	const day = 24 * time.Hour
	calendar := ""
	switch {
	case s.length == day:
		calendar = "day"
	case s.inWeeks && s.length == 7*day:
		calendar = "week"
	case s.inWeeks: // the cluster would move the start to Monday by hours, not by days
		return BucketKey{}, false
	}
	if calendar != "" {
		delete(key.Options, "fixed_interval")
		key.Options["calendar_interval"] = calendar
	}
	key.Options["time_zone"] = s.zone.String()
	key.Decode = func(raw gjson.Result) (value.Value, bool) {
		start := time.UnixMilli(raw.Int())
		return value.OfTimestamp(start), s.Start(start).Equal(start)
	}
	return key, true
}
