package translate

import (
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// span returns the start of the bucket that e falls in.
func (b *binder) span(e plan.Expr, width *syntax.Width) plan.Expr {
	return b.spanOf(width, e, plan.Constant(b.width(width)))
}

// spanOf counts spans of time on the query's clocks.
func (b *binder) spanOf(at syntax.Expr, e, width plan.Expr) plan.Expr {
	span := b.call(at, function.SpanName, e, width)
	if b.Env.Zone == value.UTC || span.Type() != value.Timestamp {
		return span
	}
	return b.call(at, function.SpanName, e, width, textConstant(b.Env.Zone.String()))
}

// width returns a positive number, or an interval if there is a unit.
func (b *binder) width(width *syntax.Width) value.Value {
	if width.Amount.Double() <= 0 {
		b.failAt(width, diag.Semantic, "a span must be above zero")
	}
	if width.Unit == "" {
		return width.Amount
	}
	unit, ok := spanUnits[width.Unit] // only M and m differ by case
	if !ok {
		unit, ok = spanUnits[strings.ToLower(width.Unit)]
	}
	if !ok {
		b.failAt(width, diag.Syntax, "unknown time unit %q", width.Unit)
	} else if !width.Amount.Kind().IsInteger() {
		b.failAt(width, diag.Semantic, "a span of time must be a whole number of its unit")
	}
	return value.OfInterval(width.Amount.Long()*unit.count, unit.of)
}

type spanUnit struct {
	of    value.Unit
	count int64
}

var spanUnits = func() map[string]spanUnit {
	units := map[string]spanUnit{"cs": {value.Millisecond, 10}, "ds": {value.Millisecond, 100}}
	for unit, names := range map[value.Unit]string{
		value.Microsecond: "us microsecond microseconds", value.Millisecond: "ms millisecond milliseconds",
		value.Second: "s sec secs second seconds", value.Minute: "m min mins minute minutes",
		value.Hour: "h hr hrs hour hours", value.Day: "d day days", value.Week: "w week weeks",
		value.Month: "M mon month months", value.Quarter: "q qtr qtrs quarter quarters", value.Year: "y yr yrs year years",
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = spanUnit{unit, 1}
		}
	}
	return units
}()
