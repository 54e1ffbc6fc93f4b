package painless

import (
	"math"
	"time"

	"pplproxy/internal/value"
)

func init() {
	for name, part := range map[string]string{
		"year": "t.getYear()", "quarter": "(t.getMonthValue() + 2) / 3", "month": "t.getMonthValue()",
		"day": "t.getDayOfMonth()", "dayofyear": "t.getDayOfYear()",
		"dayofweek": "t.getDayOfWeek().getValue() % 7 + 1", "weekday": "t.getDayOfWeek().getValue() - 1",
		"hour": "t.getHour()", "minute": "t.getMinute()", "minute_of_day": "t.getHour() * 60 + t.getMinute()",
		"second": "t.getSecond()", "microsecond": "t.getNano() / 1000",
	} {
		Register(name, ofDigits("(long) ("+part+")"))
	}
	Register("dayname", ofDigits("t.getDayOfWeek().getDisplayName(TextStyle.FULL, Locale.ENGLISH)"))
	Register("monthname", ofDigits("t.getMonth().getDisplayName(TextStyle.FULL, Locale.ENGLISH)"))
	Register("date", returning("a.truncatedTo(ChronoUnit.DAYS)", Wall))
}

// ofDigits is a form whose result is an expression of the ZonedDateTime t.
func ofDigits(result string) Form {
	return Form{Takes: []Kind{Wall}, Body: "ZonedDateTime t = ZonedDateTime.ofInstant(a, ZoneOffset.UTC); return " + result + ";"}
}

// wallForm takes the seconds at which each offset starts, then the end of the last, and the offsets.
var wallForm = Form{Takes: []Kind{Time, Whole, Whole}, Body: `
	long second = a.getEpochSecond(); int low = 0; int high = b.size() - 1;
	if (second < (long) b[low] || second >= (long) b[high]) { inexact('a time before 1970 or after 2100'); }
	while (high - low > 1) {
		int middle = (low + high) >>> 1;
		if (second < (long) b[middle]) { high = middle; } else { low = middle; }
	}
	return a.plusSeconds((long) c[low]);`}

// wall is value.Zone.Wall. The zone's offsets go with the script, since a node may know other rules for its name, or none.
func (b *Builder) wall(t Term) Term {
	if b.Zone == value.UTC || t.Type != value.Timestamp {
		return t
	}
	const lastYear = 2100
	at := time.Unix(0, 0)
	starts, offsets := []int64{math.MinInt64}, []int64{}
	if since, _ := b.Zone.Steady(at); !since.IsZero() {
		starts[0] = since.Unix()
	}
	for !at.IsZero() && at.Year() <= lastYear {
		offsets = append(offsets, int64(b.Zone.Offset(at)/time.Second))
		_, at = b.Zone.Steady(at)
		starts = append(starts, at.Unix())
	}
	if at.IsZero() {
		starts[len(starts)-1] = math.MaxInt64
	}
	return Term{code: b.apply("wall", &wallForm, t.Type, b.code(t), b.param(starts), b.param(offsets)), Type: t.Type}
}
