package translate

import (
	"strconv"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindTranspose) }

const maxTransposedRows = 10_000

// bindTranspose gathers each field's values into one array, and expands those.
func bindTranspose(b *binder, t *syntax.Transpose) {
	if t.Rows > maxTransposedRows {
		b.failAt(t, diag.Semantic, "transpose takes at most %d rows", maxTransposedRows)
		return
	}
	gathered := &plan.Aggregate{Input: &plan.Limit{Input: b.node, Count: t.Rows}}
	var pairs []plan.Expr
	for _, f := range b.scope.visible() {
		var cell plan.Expr = f.column
		if cell.Type() == value.Boolean {
			cell = b.label(t, cell)
		}
		values := b.aggregate(t, f.name, "$rows", b.call(t, "$text", cell))
		gathered.Measures = append(gathered.Measures, values)
		pairs = append(pairs, b.call(t, "$tuple", textConstant(f.name), values.Column))
	}
	pair := plan.NewColumn("field", value.Array)
	b.node = &plan.Expand{Input: gathered, Value: b.call(t, "$tuple", pairs...), Item: pair}
	values := b.compute("values", slot(pair, 1, value.Array))
	b.filter(plan.Predicate("not", plan.Predicate("isnull", b.call(t, "$text", values)))) // no rows in, none out
	cells := &plan.Extend{Input: b.node}
	add := func(name string, e plan.Expr) {
		cells.Computed = append(cells.Computed, plan.Assignment{Column: plan.NewColumn(name, value.String), Value: e})
	}
	add(t.ColumnName, slot(pair, 0, value.String))
	for i := range t.Rows {
		add("row "+strconv.Itoa(i+1), slot(values, i, value.String))
	}
	b.node, b.scope = cells, scopeOf(cells.Columns()[len(b.node.Columns()):]...)
}
