package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// combined binds a set operator. Columns are matched by place and named by the left side, and null equals null.
func (b *binder) combined(c *syntax.Combined) *binder {
	left, right, rows := b.subselect(c.Left), b.subselect(c.Right), b.empty()
	ours, theirs := left.scope.visible(), right.scope.visible()
	if len(ours) != len(theirs) {
		b.failAt(c.Right, diag.Semantic, "this query has %d columns, and the one before it %d", len(theirs), len(ours))
	}
	if b.stopped() {
		return rows
	}
	union := &plan.Union{Arms: []plan.Arm{{Input: left.node}, {Input: right.node}}}
	add := func(column *plan.Column, values ...plan.Expr) {
		union.Output = append(union.Output, column)
		for i, v := range values {
			union.Arms[i].Values = append(union.Arms[i].Values, widened(v, column.Of))
		}
	}
	for i, f := range ours {
		t, _ := keepBoth(f.column.Of, theirs[i].column.Of)
		column := plan.NewColumn(f.name, t)
		add(column, f.column, theirs[i].column)
		b.reportAsWidest(column, f.column, theirs[i].column)
		rows.scope.fields = append(rows.scope.fields, field{name: f.name, column: column, heading: f.heading})
	}
	rows.node = union
	keys := plan.Exprs(union.Output)
	if c.Operator != "union" {
		isRight := plan.NewColumn("right", boolConstant(true).Type())
		add(isRight, boolConstant(false), boolConstant(true))
		rows.keepByRightSide(c, keys, isRight)
	} else if !c.All {
		rows.node = &plan.Dedup{Input: union, Keys: keys, Count: 1, KeepNullKeys: true}
	}
	return rows
}

// keepByRightSide keeps, for INTERSECT, as many of equal left rows as the right side has, and for EXCEPT the others.
func (b *binder) keepByRightSide(c *syntax.Combined, keys []plan.Expr, isRight *plan.Column) {
	matches := plan.NewMeasure("count", isRight)
	b.node = &plan.Window{Input: b.node, Keys: keys, Measures: []plan.Measure{matches}}
	b.filter(plan.Predicate("not", isRight))
	place := b.rowNumber(c, keys...)
	if !c.All {
		b.filter(plan.Predicate("=", place, intConstant(1)))
	}
	if c.Operator == "intersect" {
		b.filter(plan.Predicate("<=", place, matches.Column))
	} else {
		b.filter(plan.Predicate(">", place, matches.Column))
	}
}
