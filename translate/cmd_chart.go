package translate

import (
	"slices"
	"time"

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
	measured := measuringOf(c.Aggregates)
	groups := &plan.Aggregate{Keys: keys}
	for _, a := range measured.calls {
		call := *a.Call
		if secondsPer[call.Name] > 0 {
			call.Name = "sum"
			if len(keys) == 0 || !isTimeSpan(keys[0].Value) {
				b.failAt(a.Call, diag.Semantic, "%s needs rows split by a span of time, as in timechart", a.Call.Name)
			}
		}
		groups.Measures = append(groups.Measures, b.measure(syntax.Aggregate{Call: &call, Name: a.Name}))
	}
	if b.err != nil {
		return
	}
	if c.UseNull {
		b.dropNullKeys(keys[:min(1, len(keys))])
	} else {
		b.dropNullKeys(keys)
	}
	if only := groups.Measures[0]; len(groups.Measures) == 1 && len(only.Args) > 0 {
		if column, ok := only.Args[0].(*plan.Column); ok {
			b.filter(plan.Predicate("isnotnull", column))
		}
	}
	groups.Input, b.node = b.node, groups
	if len(keys) == 2 && c.Limit > 0 {
		b.limitSeries(c, groups)
	}
	columns := b.node.Columns()
	if c.Continuous {
		b.fillSpans(c, groups)
	}
	b.scope = scopeOf(columns[:len(keys)]...)
	if len(keys) > 0 {
		b.sortNullsLast(columns[:len(keys)]...)
	}
	shown := slices.Clone(columns[len(keys):])
	for i, m := range groups.Measures {
		if seconds := secondsPer[measured.calls[i].Call.Name]; seconds > 0 {
			span, _ := plan.AsCall(keys[0].Value, function.SpanName)
			amount := b.call(c, "*", b.convert(shown[i], value.Double), doubleConstant(seconds))
			shown[i] = b.compute(shown[i].Name, b.call(c, "/", amount, b.call(c, "$bin_seconds", columns[0], span[1])))
		} else if m.Fn.Name == "avg" && m.Args[0].Type() == value.Float {
			shown[i] = b.compute(shown[i].Name, b.withFloatDigits(shown[i]))
		}
	}
	b.scope = scopeOf(slices.Concat(columns[:len(keys)], numberRepeats(b.results(measured, shown)))...)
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

// limitSeries takes rows of row split, column split and measures. It ranks the values
// of the column split by their totals of the first measure, and merges those beyond the limit.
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
	ranked, merges := b.node, !slices.ContainsFunc(groups.Measures, func(m plan.Measure) bool { return mergingAggregate(m) == "" })
	if !c.UseOther || !merges {
		b.filter(plan.Predicate("or", isNull, kept))
	}
	label := ifElse(isNull, textConstant(c.Null), ifElse(kept, series, textConstant(c.Other)))
	if merges {
		merged := &plan.Aggregate{Input: b.node, Keys: []plan.Assignment{plan.Assign(row.Name, row), plan.Assign(columns[1].Name, label)}}
		for _, m := range groups.Measures {
			merged.Measures = append(merged.Measures, nullOverNulls(b.aggregate(c, m.Column.Name, mergingAggregate(m), m.Column)))
		}
		b.node = merged
		return
	}
	arm := func(input plan.Node, label plan.Expr) plan.Arm {
		return plan.Arm{Input: input, Values: append([]plan.Expr{row, label}, plan.Exprs(columns[2:])...)}
	}
	union := &plan.Union{Arms: []plan.Arm{arm(b.node, label)}}
	for i, e := range union.Arms[0].Values {
		union.Output = append(union.Output, plan.NewColumn(columns[i].Name, e.Type()))
	}
	if c.UseOther {
		beyond := plan.Filtered(ranked, plan.Predicate("not", isNull), plan.Predicate("not", kept))
		union.Arms = append(union.Arms, arm(regrouped(groups, beyond), textConstant(c.Other)))
	}
	b.node = union
}

// fillSpans adds the spans without rows, over the range that the filters give the time.
func (b *binder) fillSpans(c *syntax.Chart, groups *plan.Aggregate) {
	if len(groups.Keys) == 0 || !isTimeSpan(groups.Keys[0].Value) || groups.Keys[0].Column.Of == value.Time {
		b.failAt(c, diag.Semantic, "cont=true needs rows split by a span of time, as in timechart")
		return
	}
	span, _ := plan.AsCall(groups.Keys[0].Value, function.SpanName)
	fill := &plan.FillSpans{Input: b.node, Cells: plan.Exprs(b.node.Columns()), Keys: len(groups.Keys), Width: span[1].(*plan.Literal).Value}
	fill.From, fill.To = b.filledRange(groups.Input, span[0])
	for i, m := range groups.Measures {
		var none value.Value
		if name := m.Fn.Name; name == "count" || name == "sum" || name == "distinct_count" {
			none, _ = value.Coerce(value.OfLong(0), b.node.Columns()[fill.Keys+i].Of)
		}
		fill.Blanks = append(fill.Blanks, none)
	}
	b.node = fill
}

// filledRange returns the first and the last time, or date, that the filters allow. Either may be null.
func (b *binder) filledRange(rows plan.Node, e plan.Expr) (from, to value.Value) {
	zone := b.Env.Zone
	allowed := plan.TimeRangeOf(rows, e, zone)
	if !allowed.From.IsZero() {
		from = value.OfTimestamp(allowed.From)
	}
	if !allowed.To.IsZero() {
		to = value.OfTimestamp(allowed.To)
	} else if !from.IsNull() && b.volatility != function.Immutable { // a range from a time before now goes on to now
		to = value.OfTimestamp(b.Env.Now)
	}
	if e.Type() != value.Date {
		return from, to
	}
	if !from.IsNull() { // the first day that begins in the range
		from = value.OfDate(zone.WallAt(allowed.From.Add(-time.Nanosecond)).AddDate(0, 0, 1))
	}
	return from, zone.CoerceEach(to, value.Date)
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
