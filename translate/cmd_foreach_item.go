package translate

import (
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// foreachItem folds the body over the items of a collection. The fields that it
// assigns are the state, and parameters of every step.
func (b *binder) foreachItem(f *syntax.Foreach) {
	items, itemType := b.collection(f)
	if items == nil {
		return
	}
	t := template{renamed: f.Renamed, fields: map[string]string{"ITEM": "<<ITEM>>", "ITER": "<<ITER>>"}}
	params := []*plan.Column{plan.NewColumn("<<ITEM>>", itemType), plan.NewColumn("<<ITER>>", value.Int)}
	var state []field
	for _, assignment := range f.Body {
		if name := assignment.Name; indexOf(state, name.Text) < 0 {
			state = append(state, field{name: name.Text, column: b.column(&syntax.FieldRef{Span: name.Span, Name: name.Text})})
			params = append(params, plan.NewColumn(name.Text, state[len(state)-1].column.Of))
		}
	}
	outer := b.locals
	b.locals = slices.Concat(outer, params)
	var steps []plan.Expr
	// A step can widen a field that an earlier one read, so bind until none does.
	for widened := true; widened && b.err == nil; {
		widened, steps = false, nil
		for _, assignment := range f.Body {
			i, body := indexOf(state, assignment.Name.Text), b.expr(t.expr(assignment.Value))
			param := params[2+i]
			common, ok := value.Widen(param.Of, body.Type())
			// Arithmetic makes bigint of int, but the plugin's accumulators stay int while they fit.
			if !ok || (param.Of == value.Int && common == value.Long) {
				common = value.Dynamic
			}
			widened, param.Of = widened || common != param.Of, common
			steps = append(steps, intConstant(i), &plan.Lambda{Params: params, Body: b.convert(body, common)})
		}
	}
	b.locals = outer
	initial := make([]plan.Expr, len(state))
	for i := range state {
		initial[i] = b.convert(state[i].column, params[2+i].Of)
	}
	folded := b.compute("foreach", b.call(f, "$fold", append([]plan.Expr{items, b.call(f, "$tuple", initial...)}, steps...)...))
	for i := range state {
		b.appendField(state[i].name, slot(folded, i, params[2+i].Of))
	}
}

// collection returns the array to go through, or nil where the mode does not fit the target.
func (b *binder) collection(f *syntax.Foreach) (items plan.Expr, itemType value.Type) {
	if len(f.Targets) > 0 {
		items = b.expr(f.Targets[0])
	} else if arrays := b.scope.where(func(f field) bool { return !f.hidden && f.column.Of == value.Array }); len(arrays) > 0 {
		items = arrays[0].column
	} else {
		b.failAt(f, diag.Semantic, "foreach auto_collections mode requires a multivalue field or JSON array")
		return nil, value.Undefined
	}
	switch isArray := items.Type() == value.Array; {
	case (isArray && f.Mode != "json_array") || (items.Type() == value.Dynamic && f.Mode == "multivalue"):
		return items, value.Dynamic
	case isArray || f.Mode == "multivalue":
		return nil, value.Undefined
	}
	// Items that are text still count as numbers wherever one is needed.
	itemType = value.String
	if numbers, others := jsonItemKinds(items); numbers && others {
		b.failAt(f.Targets[0], diag.Type, "foreach json_array elements must be consistently strings or numbers")
	} else if numbers {
		itemType = value.Double
	}
	return b.call(f, "$json_items", b.convert(items, value.String), boolConstant(itemType == value.Double)), itemType
}

// jsonItemKinds tells what can be known of the items of a JSON array before any row is read.
func jsonItemKinds(array plan.Expr) (numbers, others bool) {
	note := func(t value.Type) {
		numbers, others = numbers || t.IsNumeric(), others || (!t.IsNumeric() && t != value.Undefined)
	}
	args, _ := plan.AsCall(array, "json_array")
	for _, arg := range args {
		note(arg.Type())
	}
	if literal, ok := array.(*plan.Literal); ok && jsondoc.Valid(literal.Value.Text()) {
		for item := range value.FromJSON(gjson.Parse(literal.Value.Text())).Elements() {
			note(item.Kind())
		}
	}
	return numbers, others
}
