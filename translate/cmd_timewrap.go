package translate

import (
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindTimewrap) }

func bindTimewrap(b *binder, t *syntax.Timewrap) {
	fields, period := b.scope.visible(), plan.Constant(b.width(t.Period))
	if len(fields) < 2 || !fields[0].column.Of.IsTemporal() {
		b.failAt(t, diag.Semantic, "timewrap must follow timechart: it needs a time and then a measure")
		return
	}
	when, measured := fields[0].column, fields[len(fields)-1]
	end := plan.TimeRangeOf(b.node, when, b.Env.Zone).To
	if b.Env.Zone != value.UTC && isInDays(period) && isInDays(chartedWidth(b.node)) { // a day may start after midnight
		when = b.compute(when.Name, b.call(t, "date", when))
	}
	var reference plan.Expr = plan.Constant(value.OfTimestamp(end))
	if end.IsZero() || t.AlignToNow {
		reference = b.call(t, "now")
	}
	_, latest := b.extent(t, when)
	before := b.compute("before", b.call(t, "$wrap_periods", when, latest, reference, period))
	b.sortBy(plan.SortKey{Value: before, Descending: true})
	name := b.compute("series", b.call(t, "$wrap_name", textConstant(measured.name), before, period, boolConstant(t.ShortNames)))
	all := b.aggregate(t, "all", "$rows", name)
	all.Where = plan.Predicate("=", b.rowNumber(t, name), intConstant(1))
	b.node = &plan.Window{Input: b.node, Measures: []plan.Measure{all}}

	pivot := &plan.Aggregate{Input: b.node, Keys: []plan.Assignment{plan.Assign(fields[0].name, b.call(t, "$wrap_time", when, latest, period))}}
	for _, split := range fields[1 : len(fields)-1] {
		pivot.Keys = append(pivot.Keys, plan.Assign(split.name, split.column))
	}
	shown := len(pivot.Keys)
	if b.Env.Zone != value.UTC {
		pivot.Keys = append(pivot.Keys, plan.Assign("place", b.call(t, "$wrap_place", when, latest, period)))
	}
	pivot.Measures = []plan.Measure{
		b.aggregate(t, "all", "$firstrow", all.Column), b.aggregate(t, "names", "$rows", name), b.aggregate(t, "values", "$rows", measured.column),
	}
	columns, keys := pivot.Columns(), len(pivot.Keys)
	b.node, b.scope = pivot, scopeOf(columns[:shown]...)
	b.sortBy(plan.SortKey{Value: columns[0]})
	series := spreadField(b.compute("series", b.call(t, "$wrap_columns", plan.Exprs(columns[keys:])...)), true)
	series.spread.inOrder = true
	b.scope.add(series)
	for _, later := range b.unknownAfter() {
		if strings.HasPrefix(later, measured.name+"_") {
			column := b.compute(later, &plan.Member{Value: series.column, Path: later, Of: measured.column.Of})
			b.scope.add(field{name: later, column: column, hidden: true})
		}
	}
}

// chartedWidth returns the width of the last span of time that rows were grouped by, or nil.
func chartedWidth(n plan.Node) (width plan.Expr) {
	plan.Walk(n, nil, func(n plan.Node) {
		if groups, ok := n.(*plan.Aggregate); ok && width == nil && len(groups.Keys) > 0 && isTimeSpan(groups.Keys[0].Value) {
			width = groups.Keys[0].Value.(*plan.Call).Args[1]
		}
	})
	return width
}

func isInDays(width plan.Expr) bool {
	literal, ok := width.(*plan.Literal)
	if !ok || literal.Of != value.Interval {
		return false
	}
	_, unit := literal.Value.Interval()
	return unit >= value.Day
}
