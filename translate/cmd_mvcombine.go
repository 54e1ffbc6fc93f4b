package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindMvCombine) }

// bindMvCombine keeps the first of the rows that show the same but for the target.
func bindMvCombine(b *binder, m *syntax.MvCombine) {
	target := b.named(m.Field)
	if target.column.Of == value.Array {
		b.failAt(m.Field, diag.Type, "mvcombine target cannot be an array")
	}
	var others []plan.Expr
	for _, f := range b.scope.visible() {
		if f.name != target.name {
			others = append(others, f.column)
		}
	}
	// As one tuple, multi-valued fields are compared whole.
	key := plan.Assignment{Column: plan.NewColumn("others", value.Array), Value: b.call(m, "$tuple", others...)}
	place := b.aggregate(m, "place", "min", b.rowNumber(m))
	combined := b.aggregate(m, target.name, "$elements", target.column)
	aggregate := &plan.Aggregate{Input: b.node, Keys: []plan.Assignment{key}, Measures: []plan.Measure{place, combined}}
	b.scope.fields = b.scope.where(func(f field) bool { return !f.isUnder(target.name) })
	for i, f := range b.scope.fields {
		first := b.aggregate(m, f.name, "$firstrow", f.column)
		aggregate.Measures, b.scope.fields[i].column = append(aggregate.Measures, first), first.Column
	}
	b.node = aggregate
	b.arrangeBy(plan.SortKey{Value: place.Column})
	b.update(target, combined.Column)
}
