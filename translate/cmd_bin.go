package translate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindBin) }

func bindBin(b *binder, bin *syntax.Bin) {
	source := b.named(bin.Field)
	name := cmp.Or(bin.Name.Text, source.name)
	b.appendField(name, b.binned(bin.Field, source.column, &bin.Binning))
	b.dissolveObjectsAround(name)
}

// dissolveObjectsAround shows the members of the objects that name is inside in
// their stead, since those objects still hold the old value.
func (b *binder) dissolveObjectsAround(name string) {
	for end := range len(name) {
		i := indexOf(b.scope.fields, name[:end])
		if name[end] != '.' || i < 0 || len(b.scope.under(name[:end])) == 0 {
			continue
		}
		isMember := func(f field) bool { return f.isUnder(name[:end]) && !strings.Contains(f.name[end+1:], ".") }
		members := b.scope.where(isMember)
		for m := range members {
			members[m].hidden = members[m].spread != nil || b.scope.fields[i].hidden
		}
		b.scope.fields = slices.Concat(
			slices.DeleteFunc(slices.Clone(b.scope.fields[:i]), isMember), members,
			slices.DeleteFunc(slices.Clone(b.scope.fields[i+1:]), isMember))
	}
}

// binned returns the bin of e. Where it can, it is a function of a span, which the
// cluster can group by.
func (b *binder) binned(at *syntax.FieldRef, e plan.Expr, options *syntax.Binning) plan.Expr {
	t := e.Type()
	untyped := t == value.String || t == value.Dynamic || t == value.Undefined
	switch {
	case t.IsTemporal() || (untyped && options.Width != nil && options.Width.Unit != ""):
		return b.timeBin(at, e, options)
	case !t.IsNumeric() && !untyped:
		b.failAt(at, diag.Type, "Cannot apply binning to field '%s': it is %s", at.Name, t)
		return e
	case untyped:
		e = b.convert(e, value.Double)
	}
	label, width := "$bin_label", plan.Expr(nil)
	switch {
	case options.LogBase != 0:
		return b.call(at, "$bin_log", e, doubleConstant(options.LogFactor), doubleConstant(options.LogBase))
	case options.Width != nil:
		width = plan.Constant(b.width(&syntax.Width{Span: options.Width.Span, Amount: options.Width.Amount}))
	case options.MinWidth != nil:
		least, greatest := b.extent(at, e)
		width = b.call(at, "$bin_width_above", least, greatest, plan.Constant(b.width(options.MinWidth)))
	case options.Bins != 0:
		least, greatest := b.extent(at, e)
		width = b.call(at, "$bin_width_for", least, greatest, intConstant(options.Bins))
	case !options.Start.IsNull() || !options.End.IsNull():
		least, greatest := b.extent(at, e)
		width = b.call(at, "$bin_width_within", least, greatest, plan.Constant(options.Start), plan.Constant(options.End))
	default:
		least, greatest := b.extent(at, e)
		label, width = "$bin_decimal_label", b.call(at, "$bin_width_above", least, greatest, intConstant(0))
	}
	return b.call(at, label, b.call(at, function.SpanName, e, width), width)
}

// extent returns columns with the least and the greatest e of all rows.
func (b *binder) extent(at syntax.Expr, e plan.Expr) (least, greatest plan.Expr) {
	measures := []plan.Measure{b.aggregate(at, "least", "min", e), b.aggregate(at, "greatest", "max", e)}
	b.node = &plan.Window{Input: b.node, Measures: measures}
	return measures[0].Column, measures[1].Column
}

func (b *binder) timeBin(at *syntax.FieldRef, e plan.Expr, options *syntax.Binning) plan.Expr {
	if !e.Type().IsTemporal() {
		e = b.convert(e, value.Timestamp)
	}
	width := syntax.Width{Span: at.Span, Amount: value.OfInt(1)}
	switch {
	case options.Width != nil:
		width = *options.Width
	case options.LogBase != 0 || options.MinWidth != nil || (options.Bins == 0 && (!options.Start.IsNull() || !options.End.IsNull())):
		b.failAt(at, diag.Type, "a time field is binned with span or bins; minspan, start, end and log spans need numbers")
	case options.Bins != 0:
		least, greatest := b.extent(at, e)
		chosen := b.call(at, "$bin_interval_for", least, greatest, intConstant(options.Bins))
		unit := b.call(at, "$bin_unit", chosen)
		return b.call(at, "$bin_from", b.spanOf(at, e, unit), chosen, least, unit)
	}
	width.Unit = cmp.Or(width.Unit, "h")
	interval := b.width(&width)
	switch _, unit := interval.Interval(); {
	case b.err != nil:
		return e
	case unit == value.Month:
		return b.call(at, "$bin_month", b.span(e, &width))
	case unit < value.Day && options.AlignTime != nil:
		return b.alignedTimeBin(e, interval, options.AlignTime)
	case e.Type() == value.Date:
		return b.convert(b.span(e, &width), value.Timestamp)
	}
	return b.span(e, &width)
}

var dayOffset = regexp.MustCompile(`^@d(?:([+-]\d{1,6})([hms]?))?$`)

func (b *binder) alignedTimeBin(e plan.Expr, interval value.Value, align *syntax.Literal) plan.Expr {
	text := strings.ToLower(strings.TrimSpace(align.Value.Text()))
	if text == "earliest" || text == "latest" {
		origin, latest := b.extent(align, e)
		if text == "latest" {
			origin = latest
		}
		return b.call(align, "$bin_from", e, plan.Constant(interval), origin)
	}
	zone := b.Env.Zone
	origin, ok := zone.Coerce(align.Value, value.Timestamp)
	if seconds, err := strconv.ParseInt(text, 10, 40); err == nil {
		origin, ok = value.OfTimestamp(time.Unix(seconds, 0)), true
	} else if match := dayOffset.FindStringSubmatch(text); match != nil {
		offset, _ := time.ParseDuration(cmp.Or(match[1], "0") + cmp.Or(match[2], "h"))
		origin, ok = value.OfTimestamp(zone.InstantAt(time.Unix(0, 0).Add(offset))), true
	}
	if !ok || origin.IsNull() {
		b.failAt(align, diag.Semantic, "aligntime takes earliest, latest, epoch seconds, a timestamp, or @d with an offset such as @d+3h")
		return e
	}
	// Each bin is made of whole spans of this width.
	if common := function.CommonSpan(interval, zone.Wall(origin)); !common.IsNull() {
		e = b.spanOf(align, e, plan.Constant(common))
	}
	return b.call(align, "$bin_from", e, plan.Constant(interval), plan.Constant(origin))
}
