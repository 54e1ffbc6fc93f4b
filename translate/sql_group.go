package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// grouping says what has become of the columns before an aggregation.
type grouping struct {
	inputs plan.ColumnSet
	// keys has those of them that are still there.
	keys map[*plan.Column]*plan.Column
	// rule is the error for the others.
	rule string
}

const (
	groupRule    = "must be in GROUP BY, or inside an aggregate"
	distinctRule = "must be selected to order the rows of a SELECT DISTINCT"
)

// afterGroupings returns the column that holds one from before them.
func (b *binder) afterGroupings(at syntax.Expr, column *plan.Column, name string) *plan.Column {
	for _, g := range b.groupings {
		if key := g.keys[column]; key != nil {
			column = key
		} else if g.inputs[column] {
			b.failAt(at, diag.Semantic, "%s %s", name, g.rule)
		}
	}
	return column
}

// isSQLAggregate tells an aggregate from a window, and max(x) from the function max(x, y).
func isSQLAggregate(e syntax.Expr) bool {
	switch e := e.(type) {
	case *syntax.Modified:
		return e.Over == nil
	case *syntax.Call:
		_, aggregate := function.LookupAggregate(e.Name)
		_, scalar := function.Lookup(e.Name)
		return aggregate && (!scalar || len(e.Args) == 1)
	}
	return false
}

// groupIfAsked aggregates if there are keys, or aggregates in the later expressions, and reports whether it did.
func (b *binder) groupIfAsked(keys, later []syntax.Expr) bool {
	if len(keys) == 0 && !slices.ContainsFunc(later, func(e syntax.Expr) bool { return contains(e, isSQLAggregate) }) {
		return false
	}
	b.group(keys, b.itemValues(keys), later, groupRule)
	return true
}

func (b *binder) itemValues(list []syntax.Expr) []plan.Expr {
	values := make([]plan.Expr, len(list))
	for i, e := range list {
		values[i] = b.itemValue(e)
	}
	return values
}

// distinct groups by the items, as the plugin does. Objects are no keys for that, so with one it keeps the first of equal rows.
func (b *binder) distinct(items, order []syntax.Expr) {
	values := b.itemValues(items)
	if !slices.ContainsFunc(values, func(e plan.Expr) bool { return e.Type() >= value.GeoPoint && e.Type() != value.Dynamic }) {
		b.group(items, values, order, distinctRule)
		return
	}
	for i, e := range items {
		b.settled[e] = b.hold("value", values[i])
		values[i] = b.settled[e]
	}
	b.node = &plan.Dedup{Input: b.node, Keys: values, Count: 1, KeepNullKeys: true}
}

// group aggregates by keys, whose bound forms are values. It settles the keys and the aggregates in the later expressions.
func (b *binder) group(keys []syntax.Expr, values []plan.Expr, later []syntax.Expr, rule string) {
	aggregate, g := &plan.Aggregate{}, grouping{keys: map[*plan.Column]*plan.Column{}, rule: rule}
	settled := map[syntax.Expr]*plan.Column{}
	for i, e := range values {
		column, isColumn := e.(*plan.Column)
		if settled[keys[i]] = g.keys[column]; settled[keys[i]] != nil {
			continue
		}
		key := plan.Assign(nameOf(e), b.groupable(e))
		b.reportAs(key.Column, b.reported(e))
		aggregate.Keys = append(aggregate.Keys, key)
		if settled[keys[i]] = key.Column; isColumn {
			g.keys[column] = key.Column
		}
	}
	// A key that is a plain column is found by its name, and a constant needs no key.
	computed := slices.DeleteFunc(slices.Clone(keys), func(e syntax.Expr) bool {
		_, isLiteral := e.(*syntax.Literal)
		_, isField := b.fieldOf(e)
		return isLiteral || isField
	})
	var measured []syntax.Expr
	results := &plan.Extend{}
	for _, e := range later {
		walk(e, func(e syntax.Expr) bool {
			if b.aliased[e] != nil || settled[e] != nil || b.stopped() {
				return false
			}
			if i := b.indexOfSame(computed, e); i >= 0 {
				settled[e] = settled[computed[i]]
			} else if !isSQLAggregate(e) {
				return true
			} else if i := b.indexOfSame(measured, e); i >= 0 {
				settled[e] = settled[measured[i]]
			} else if rule == groupRule {
				settled[e] = b.addMeasure(aggregate, results, e)
				measured = append(measured, e)
			}
			return false
		})
	}
	aggregate = b.unnest(aggregate)
	g.inputs = plan.SetOf(b.node.Columns())
	aggregate.Input, b.node = b.node, aggregate
	if len(results.Computed) > 0 {
		results.Input, b.node = b.node, results
	}
	b.groupings = append(b.groupings, g)
	for e, column := range settled {
		b.settled[e] = column
	}
}

// addMeasure returns the column of an aggregate. A sum of only nulls is 0 in the plan and null in SQL, so its values are counted too.
// The cluster gives both from one statistic.
func (b *binder) addMeasure(aggregate *plan.Aggregate, results *plan.Extend, e syntax.Expr) *plan.Column {
	m := b.sqlMeasure(e, plan.Operands(&plan.Aggregate{Keys: aggregate.Keys}))
	aggregate.Measures = append(aggregate.Measures, m)
	if b.err != nil || m.Fn.Name != "sum" {
		return m.Column
	}
	count := plan.NewMeasure("count", m.Where, m.Args...)
	aggregate.Measures = append(aggregate.Measures, count)
	sum := plan.Assign("sum", ifElse(plan.Predicate(">", count.Column, intConstant(0)), m.Column, nullOf(m.Column.Of)))
	results.Computed = append(results.Computed, sum)
	b.reportAs(sum.Column, b.reported(m.Column))
	return sum.Column
}

func nameOf(e plan.Expr) string {
	if column, ok := e.(*plan.Column); ok {
		return column.Name
	}
	return "key"
}

// sqlMeasure binds an aggregate, or that of a window, over the groups of some keys.
func (b *binder) sqlMeasure(e syntax.Expr, keys []plan.Expr) plan.Measure {
	written, ok := e.(*syntax.Modified)
	if !ok {
		written = &syntax.Modified{Span: e.Where(), Call: e.(*syntax.Call)}
	}
	call := *written.Call
	if written.Distinct && len(call.Args) != 1 {
		b.failAt(e, diag.Unsupported, "DISTINCT in %s takes one value", call.Name)
	}
	if call.Name == "count" && len(call.Args) == 1 {
		if literal, ok := call.Args[0].(*syntax.Literal); written.Distinct {
			call.Name = "distinct_count"
		} else if ok && !literal.Value.IsNull() {
			call.Args = nil
		}
	}
	m := b.measure(syntax.Aggregate{Call: &call, Name: syntax.Name{Span: call.Span, Text: call.Name}})
	if b.err != nil {
		return m
	}
	var conditions []plan.Expr
	if written.Filter != nil {
		conditions = append(conditions, b.condition(written.Filter))
	}
	if written.Distinct && !slices.Contains([]string{"distinct_count", "min", "max"}, m.Fn.Name) {
		amongEqual := b.rowNumber(e, slices.Concat(keys, conditions, m.Args)...)
		conditions = append(conditions, plan.Predicate("=", amongEqual, intConstant(1)))
	}
	if m.Fn.Name == "sum" && written.Over != nil { // of only nulls is null
		conditions = append(conditions, plan.Predicate("isnotnull", m.Args[0]))
	}
	if len(conditions) > 0 {
		m.Where = plan.And(conditions...)
	}
	b.reportMeasure(m)
	return m
}

func (b *binder) indexOfSame(list []syntax.Expr, e syntax.Expr) int {
	return slices.IndexFunc(list, func(other syntax.Expr) bool { return b.same(other, e) })
}

// same reports whether two expressions, which may be nil, are written alike but for case, blanks and qualifiers.
func (b *binder) same(x, y syntax.Expr) bool {
	if x == y {
		return true
	}
	switch x := x.(type) {
	case *syntax.Literal:
		y, ok := y.(*syntax.Literal)
		return ok && sameValue(x.Value, y.Value)
	case *syntax.Call:
		y, ok := y.(*syntax.Call)
		return ok && x.Name == y.Name && slices.EqualFunc(x.Args, y.Args, b.same)
	case *syntax.Modified:
		y, ok := y.(*syntax.Modified)
		return ok && x.Distinct == y.Distinct && b.same(x.Call, y.Call) && b.same(x.Filter, y.Filter) && b.sameWindow(x.Over, y.Over)
	case *syntax.Relevance:
		y, ok := y.(*syntax.Relevance)
		return ok && b.sameSearch(x, y)
	case *syntax.FieldRef:
		if y, ok := y.(*syntax.FieldRef); ok && x.Name == y.Name {
			return true
		}
	}
	ours, isField := b.fieldOf(x)
	theirs, _ := b.fieldOf(y)
	return isField && ours.column == theirs.column
}

func sameValue(x, y value.Value) bool { return x.Kind() == y.Kind() && value.Equal(x, y) }

func (b *binder) sameSearch(x, y *syntax.Relevance) bool {
	sameField := func(x, y syntax.BoostedField) bool { return b.same(x.Field, y.Field) && sameValue(x.Boost, y.Boost) }
	sameOption := func(x, y syntax.RelevanceOption) bool { return x.Name == y.Name && sameValue(x.Value, y.Value) }
	return sameValue(x.Query, y.Query) && slices.EqualFunc(x.Fields, y.Fields, sameField) &&
		slices.EqualFunc(x.Options, y.Options, sameOption)
}
