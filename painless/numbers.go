package painless

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

func init() {
	Register("abs", Form{Takes: []Kind{Number}, Body: `
		if (!(a instanceof Long)) { return fraction(a, a, Math.abs((double) a)); }
		if (a == Long.MIN_VALUE) { inexact('an overflow'); }
		return a < 0 ? -a : a;`})
	Register("floor", rounding("Math.floor(x)"))
	Register("ceil", rounding("Math.ceil(x)"))
	Register("round", rounding("Math.abs(x - Math.rint(x)) == 0.5 ? x + Math.copySign(0.5, x) : Math.rint(x)"))
	Register("sqrt", Form{Takes: []Kind{Number}, Body: "if (a < 0) { return null; } return Math.sqrt((double) a);"})

	for _, to := range []value.Type{value.Int, value.Long, value.Float, value.Double} {
		registerCast(to, "if (a instanceof Boolean) { a = a ? 1L : 0L; } "+conversions[to])
	}
	registerCast(value.String, "return a instanceof Boolean ? (a ? 'TRUE' : 'FALSE') : asText(a);")
	specialForms[function.SpanName] = callSpan
}

func rounding(whole string) Form {
	return Form{Takes: []Kind{Number}, Body: "if (a instanceof Long) { return a; } double x = (double) a; return fraction(a, a, (" + whole + ") + 0.0);"}
}

func registerCast(to value.Type, body string) {
	specialForms[function.CastName(to)] = func(b *Builder, args []Term, result value.Type) Term {
		if from := args[0].Type; from.IsTemporal() || (from == value.Float && to == value.String) {
			return b.Decline("a cast from %s to %s", from, to)
		}
		return b.callForm("cast", []Form{{Takes: []Kind{Scalar}, Body: body}}, args, result)
	}
}

var (
	numberSpan = Form{Takes: []Kind{Number, Number}, Body: `
		if (!(a instanceof Long && b instanceof Long)) { return finite(Math.floor((double) a / (double) b) * (double) b); }
		long n = (long) a, width = (long) b;
		return n - (n % width + width) % width;`}
	// timeSpan takes a width and where the buckets start, in milliseconds.
	timeSpan = Form{Takes: []Kind{Time, Integer, Integer}, Body: `
		long n = a.toEpochMilli(), width = (long) b;
		return Instant.ofEpochMilli(n - ((n - (long) c) % width + width) % width);`}

	millisIn = map[value.Unit]int64{
		value.Millisecond: 1, value.Second: 1e3, value.Minute: 60e3, value.Hour: 3600e3, value.Day: 86400e3, value.Week: 7 * 86400e3,
	}
)

func callSpan(b *Builder, args []Term, result value.Type) Term {
	width := args[1].constant
	if width == nil || width.Kind() != value.Interval {
		return b.callForm("span", []Form{numberSpan}, args, result)
	}
	if len(args) > 2 {
		return b.Decline("a span in a time zone")
	}
	amount, unit := width.Interval()
	if millisIn[unit] == 0 || amount > 1e6 || args[0].Type != value.Timestamp {
		return b.Decline("a span of %s over a %s", width.Text(), args[0].Type)
	}
	var start int64
	if unit == value.Week {
		start = -3 * millisIn[value.Day] // the Monday before the epoch
	}
	whole := func(n int64) Term { return Constant(value.OfLong(n), value.Long) }
	return b.callForm("span", []Form{timeSpan}, []Term{args[0], whole(amount * millisIn[unit]), whole(start)}, result)
}
