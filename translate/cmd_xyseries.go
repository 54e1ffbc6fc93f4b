package translate

import (
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindXYSeries)
	closesSchema[*syntax.XYSeries]()
}

func bindXYSeries(b *binder, x *syntax.XYSeries) {
	series := b.field(x.Series)
	if t := series.Type(); t == value.Struct || t == value.Array {
		b.failAt(x.Series, diag.Type, "xyseries y-name-field must be a scalar type, got: %s", t)
	}
	key := b.named(x.X)
	pivot := &plan.Aggregate{Keys: []plan.Assignment{plan.Assign(key.name, key.column)}}
	taken := map[string]bool{key.name: true}
	for _, data := range x.Data {
		seen := map[string]bool{}
		for _, pivoted := range x.Values {
			if seen[pivoted] || b.stopped() {
				continue
			}
			seen[pivoted] = true
			name := seriesName(x, data.Name, pivoted)
			if taken[name] {
				b.fail(diag.At(x.Span, diag.Semantic, "xyseries produced duplicate output column name '%s'", name).
					Hint("use a format with both $AGG$ and $VAL$"))
			}
			cell := b.aggregate(data, name, "max", b.field(data))
			if series.Type() == value.Boolean {
				pivoted = strings.ToLower(pivoted)
			}
			cell.Where = b.compare(x, "=", b.convert(series, value.String), textConstant(pivoted))
			taken[name], pivot.Measures = true, append(pivot.Measures, cell)
		}
	}
	pivot.Input, b.node, b.scope = b.node, pivot, scopeOf(pivot.Columns()...)
	b.sortNullsLast(pivot.Keys[0].Column)
}

func seriesName(x *syntax.XYSeries, data, pivoted string) string {
	if x.Format != "" {
		return strings.NewReplacer("$AGG$", data, "$VAL$", pivoted).Replace(x.Format)
	}
	if len(x.Data) == 1 {
		return pivoted
	}
	return data + x.Separator + pivoted
}

// sortNullsLast sorts in ascending order, as the charting commands do.
func (b *binder) sortNullsLast(columns ...*plan.Column) {
	var keys []plan.SortKey
	for _, column := range columns {
		keys = append(keys, plan.SortKey{Value: plan.Predicate("isnull", column)}, plan.SortKey{Value: column})
	}
	b.sortBy(keys...)
}
