package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(func(b *binder, t *syntax.Top) { b.frequencies((*syntax.Frequencies)(t), true) })
	register(func(b *binder, r *syntax.Rare) { b.frequencies((*syntax.Frequencies)(r), false) })
	closesSchema[*syntax.Top]()
	closesSchema[*syntax.Rare]()
}

// frequencies counts each combination, sorts by count, and keeps the first of
// each by-group. Equal counts go by value, null last.
func (b *binder) frequencies(f *syntax.Frequencies, mostFirst bool) {
	var keys []plan.Assignment
	for _, ref := range slices.Concat(f.By, f.Fields) {
		if f.ShowCount && ref.Name == f.CountField.Text {
			b.fail(diag.At(ref.Span, diag.Semantic, "the count would hide the field %q", ref.Name).
				Hint("give it another name with countfield='name'"))
		}
		keys = append(keys, plan.Assign(ref.Name, b.groupable(b.field(ref))))
	}
	count := b.aggregate(f, f.CountField.Text, "count")
	counts := b.unnest(&plan.Aggregate{Keys: keys, Measures: []plan.Measure{count}})
	if !orDefault(f.UseNull, b.Env.Settings.LegacyPreferred) {
		b.dropNullKeys(counts.Keys)
	}
	counts.Input = b.node
	columns := counts.Columns()
	groups := plan.Exprs(columns[:len(f.By)])
	b.node = counts
	var percent []*plan.Column
	if f.ShowPercent {
		if slices.ContainsFunc(columns, func(c *plan.Column) bool { return c.Name == f.PercentField.Text }) {
			b.fail(diag.At(f.Span, diag.Semantic, "the percentage would hide the field %q", f.PercentField.Text).Hint("give it another name with percentfield='name'"))
		}
		total := b.aggregate(f, "total", "sum", count.Column)
		b.node = &plan.Window{Input: b.node, Keys: groups, Measures: []plan.Measure{total}}
		share := b.call(f, "/", b.call(f, "*", doubleConstant(100), count.Column), total.Column)
		percent = append(percent, b.compute(f.PercentField.Text, b.call(f, "round", share, intConstant(6))))
	}
	sort := &plan.Sort{Input: b.node}
	for _, group := range groups {
		sort.Keys = append(sort.Keys, plan.SortKey{Value: group})
	}
	sort.Keys = append(sort.Keys, plan.SortKey{Value: count.Column, Descending: mostFirst})
	for _, column := range columns[len(f.By):len(keys)] {
		sort.Keys = append(sort.Keys, plan.SortKey{Value: plan.Predicate("isnull", column)}, plan.SortKey{Value: column})
	}
	if len(groups) == 0 || f.Count == 0 {
		b.node = &plan.Limit{Input: sort, Count: f.Count}
	} else {
		b.node = &plan.Dedup{Input: sort, Keys: groups, Count: f.Count, KeepNullKeys: true}
	}
	if !f.ShowCount {
		columns = columns[:len(keys)]
	}
	b.scope = scopeOf(slices.Concat(columns, percent)...)
}
