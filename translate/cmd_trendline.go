package translate

import (
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindTrendline) }

func bindTrendline(b *binder, t *syntax.Trendline) {
	if keys := b.sortKeys(t.Sort); len(keys) > 0 {
		b.sortBy(keys...)
	}
	inputs := make([]plan.Expr, len(t.Trends))
	for i, trend := range t.Trends {
		inputs[i] = b.field(trend.Field)
		b.filter(plan.Predicate("isnotnull", inputs[i]))
	}
	row := b.rowNumber(t)
	for i, trend := range t.Trends {
		mean := b.aggregate(trend, trend.Name.Text, "avg", inputs[i])
		if trend.Weighted {
			mean = b.aggregate(trend, trend.Name.Text, "$wma", inputs[i])
		}
		b.node = &plan.Running{Input: b.node, Measures: []plan.Measure{mean}, Size: trend.Points}
		b.appendField(trend.Name.Text, ifElse(plan.Predicate(">=", row, intConstant(trend.Points)), mean.Column, nullOf(value.Double)))
	}
}
