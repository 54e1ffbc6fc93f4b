package translate

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindAddTotals) }

func bindAddTotals(b *binder, t *syntax.AddTotals) {
	var summed []field
	for _, f := range b.listedOrAll(t.Fields) {
		if (f.column.Of.IsNumeric() || f.column.Of == value.Dynamic) && indexOf(summed, f.name) < 0 {
			summed = append(summed, f)
		}
	}
	if t.Row && len(summed) > 0 {
		total := b.convert(summed[0].column, totalType(summed[0].column.Of))
		for _, f := range summed[1:] {
			total = b.call(t, "+", total, f.column)
		}
		b.assign(t.FieldName, total)
	}
	if t.Column {
		b.columnTotals(t, summed)
	}
}

func totalType(summed value.Type) value.Type {
	switch {
	case summed.IsInteger():
		return value.Long
	case summed == value.Float:
		return value.Double
	}
	return summed
}

// columnTotals appends an empty row, and fills it from running sums: the input is
// read once, and streams.
func (b *binder) columnTotals(t *syntax.AddTotals, summed []field) {
	isTotal, renamed := b.appendEmptyRow()
	running := &plan.Running{Input: b.node}
	for _, f := range summed {
		running.Measures = append(running.Measures, nullOverNulls(b.aggregate(t, f.name, "sum", renamed[f.column])))
	}
	b.node = running
	for i, f := range summed {
		sum := running.Measures[i].Column
		b.update(f, ifElse(isTotal, sum, b.convert(renamed[f.column], sum.Of)))
	}
	if t.LabelField == "" {
		return
	}
	if f, ok := b.scope.find(t.LabelField); !ok {
		b.assign(t.LabelField, ifElse(isTotal, textConstant(t.Label), nullOf(value.String)))
	} else if f.column.Of == value.String {
		b.update(f, ifElse(isTotal, textConstant(t.Label), f.column))
	}
}

// appendEmptyRow returns the column that marks the new row, and what each column has become.
func (b *binder) appendEmptyRow() (marker *plan.Column, renamed map[*plan.Column]*plan.Column) {
	marker, renamed = plan.NewColumn("appended", value.Boolean), map[*plan.Column]*plan.Column{}
	rows := plan.Arm{Input: b.node, Values: []plan.Expr{boolConstant(false)}}
	empty := plan.Arm{Input: &plan.Values{Rows: []value.Row{{}}}, Values: []plan.Expr{boolConstant(true)}}
	output := []*plan.Column{marker}
	for _, column := range b.node.Columns() {
		renamed[column] = plan.NewColumn(column.Name, column.Of)
		output, rows.Values, empty.Values = append(output, renamed[column]), append(rows.Values, column), append(empty.Values, nullOf(column.Of))
	}
	b.node = &plan.Union{Output: output, Arms: []plan.Arm{rows, empty}}
	b.scope.fields = slices.Clone(b.scope.fields)
	for i, f := range b.scope.fields {
		b.scope.fields[i].column = renamed[f.column]
	}
	return marker, renamed
}
