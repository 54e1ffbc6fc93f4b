package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindChart)
	closesSchema[*syntax.Chart]()
}

var secondsPer = map[string]float64{"per_second": 1, "per_minute": 60, "per_hour": 3600, "per_day": 86400}

// bindChart reads its input through one Aggregate, which the cluster can compute.
// All else works on the groups.
func bindChart(b *binder, c *syntax.Chart) {
	keys := make([]plan.Assignment, len(c.Splits))
	for i, split := range c.Splits {
		keys[i] = plan.Assign(split.Name.Text, b.split(split))
	}
	written, call := c.Aggregate, *c.Aggregate.Call
	seconds, isRate := secondsPer[call.Name]
	if isRate {
		call.Name = "sum"
		if len(keys) == 0 || !isTimeSpan(keys[0].Value) {
			b.failAt(written.Call, diag.Semantic, "%s needs rows split by a span of time, as in timechart", written.Call.Name)
		}
	}
	measure := b.measure(syntax.Aggregate{Call: &call, Name: written.Name})
	if b.err != nil {
		return
	}
	if c.UseNull {
		b.dropNullKeys(keys[:min(1, len(keys))])
	} else {
		b.dropNullKeys(keys)
	}
	if len(measure.Args) > 0 {
		if column, ok := measure.Args[0].(*plan.Column); ok {
			b.filter(plan.Predicate("isnotnull", column))
		}
	}
	groups := &plan.Aggregate{Input: b.node, Keys: keys, Measures: []plan.Measure{measure}}
	b.node = groups
	if len(keys) == 2 && c.Limit > 0 {
		b.limitSeries(c, groups)
	}
	columns := b.node.Columns()
	b.scope = scopeOf(columns...)
	if len(keys) > 0 {
		b.sortNullsLast(columns[:len(keys)]...)
	}
	if measure.Fn.Name == "avg" && measure.Args[0].Type() == value.Float {
		b.assign(written.Name.Text, b.withFloatDigits(columns[len(keys)]))
	}
	if isRate {
		span, _ := plan.AsCall(keys[0].Value, function.SpanName)
		amount := b.call(c, "*", b.convert(columns[len(keys)], value.Double), doubleConstant(seconds))
		b.assign(written.Name.Text, b.call(c, "/", amount, b.call(c, "$bin_seconds", columns[0], span[1])))
	}
	for i, split := range c.Splits {
		if split.Name.Text != split.Field.Name {
			b.scope.fields = append(b.scope.fields, field{name: split.Field.Name, column: columns[i], hidden: true})
		}
	}
}

// withFloatDigits keeps the digits that a float has: 55.3, not 55.29999923706055.
func (b *binder) withFloatDigits(e plan.Expr) plan.Expr {
	return b.convert(b.convert(b.convert(e, value.Float), value.String), value.Double)
}

func (b *binder) split(split syntax.Split) plan.Expr {
	e := b.field(split.Field)
	switch {
	case split.Width != nil:
		return b.span(e, split.Width)
	case split.LogBase != 0 || split.MinWidth != nil || split.Bins != 0 || !split.Start.IsNull() || !split.End.IsNull():
		return b.binned(split.Field, e, &split.Binning)
	}
	return b.groupable(e)
}

// limitSeries takes rows of row split, column split and measure. It ranks the values
// of the column split by their totals, and merges those beyond the limit.
func (b *binder) limitSeries(c *syntax.Chart, groups *plan.Aggregate) {
	columns := groups.Columns()
	row, measured := columns[0], columns[2]
	series := b.compute(columns[1].Name, b.label(c, columns[1]))
	isNull := plan.Predicate("isnull", series)

	summable := measured.Of.IsNumeric() || measured.Of == value.Dynamic
	total := b.aggregate(c, "total", "count")
	if summable {
		total = nullOverNulls(b.aggregate(c, "total", "sum", measured))
	}
	rank := plan.NewColumn("rank", value.Long)
	b.node = &plan.GroupRank{Input: b.node, Key: series, Total: total, Descending: !c.Bottom, Rank: rank}
	if measured.Of == value.Array { // the lists of merged series follow each other by rank
		b.sortBy(plan.SortKey{Value: rank})
	}

	kept := plan.Predicate("<=", rank, intConstant(c.Limit))
	ranked, merging := b.node, mergingAggregate(groups.Measures[0])
	if !c.UseOther || merging == "" {
		b.filter(plan.Predicate("or", isNull, kept))
	}
	label := ifElse(isNull, textConstant(c.Null), ifElse(kept, series, textConstant(c.Other)))
	if merging == "" {
		union := &plan.Union{Arms: []plan.Arm{{Input: b.node, Values: []plan.Expr{row, label, measured}}}}
		for i, e := range union.Arms[0].Values {
			union.Output = append(union.Output, plan.NewColumn(columns[i].Name, e.Type()))
		}
		if c.UseOther {
			beyond := plan.Filtered(ranked, plan.Predicate("not", isNull), plan.Predicate("not", kept))
			union.Arms = append(union.Arms, plan.Arm{Input: regrouped(groups, beyond), Values: []plan.Expr{row, textConstant(c.Other), measured}})
		}
		b.node = union
		return
	}
	merged := nullOverNulls(b.aggregate(c, measured.Name, merging, measured))
	b.node = &plan.Aggregate{
		Input: b.node, Keys: []plan.Assignment{plan.Assign(row.Name, row), plan.Assign(columns[1].Name, label)}, Measures: []plan.Measure{merged},
	}
}

// regrouped aggregates as one series the rows of those series that some groups have.
func regrouped(groups *plan.Aggregate, some plan.Node) plan.Node {
	series := groups.Keys[1]
	name := plan.Assign("series", series.Column)
	isAmong := &plan.Subquery{
		Kind: plan.In, Input: &plan.Project{Input: &plan.Aggregate{Input: some, Keys: []plan.Assignment{name}}, Keep: []*plan.Column{name.Column}},
		Test: plan.Predicate("=", series.Value, name.Column), Of: value.Boolean,
	}
	return &plan.Aggregate{Input: plan.Filtered(groups.Input, isAmong), Keys: groups.Keys[:1], Measures: groups.Measures}
}

// mergingAggregate names what combines the results of several series into one. It is
// empty if their rows must be read again. The plugin's mean of means is kept.
func mergingAggregate(m plan.Measure) string {
	if m.Fn.MergedBy == "" && m.Column.Of == value.Array {
		return "$elements"
	}
	return m.Fn.MergedBy
}

// label is a value as the name of a series, which is what a cast to string gives.
func (b *binder) label(at syntax.Expr, e plan.Expr) plan.Expr {
	if e.Type() == value.Boolean {
		return b.call(at, function.CastName(value.String), e)
	}
	return b.convert(e, value.String)
}
