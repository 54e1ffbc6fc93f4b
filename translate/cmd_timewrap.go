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
	reference, ok := searchEnd(b.node)
	if !ok || t.AlignToNow {
		reference = b.call(t, "now")
	}
	when, measured := fields[0].column, fields[len(fields)-1]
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
	pivot.Measures = []plan.Measure{
		b.aggregate(t, "all", "$firstrow", all.Column), b.aggregate(t, "names", "$rows", name), b.aggregate(t, "values", "$rows", measured.column),
	}
	columns, keys := pivot.Columns(), len(pivot.Keys)
	b.node, b.scope = pivot, scopeOf(columns[:keys]...)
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

// searchEnd finds the tightest upper bound that a filter puts on the time of the rows.
func searchEnd(n plan.Node) (end plan.Expr, found bool) {
	plan.Walk(n, nil, func(n plan.Node) {
		filter, ok := n.(*plan.Filter)
		if !ok {
			return
		}
		for _, condition := range plan.Conjuncts(filter.Condition) {
			if bound, ok := timeUpperBound(condition); ok && (!found || value.Compare(bound, end.(*plan.Literal).Value) < 0) {
				end, found = plan.Constant(bound), true
			}
		}
	})
	return end, found
}

func timeUpperBound(condition plan.Expr) (value.Value, bool) {
	for _, bound := range plan.BoundsOf(condition) {
		if name := bound.Column.Name; bound.Upper && (name == "@timestamp" || name == "timestamp") && bound.Limit.Kind().IsTemporal() {
			return bound.Limit, true
		}
	}
	return value.Null, false
}
