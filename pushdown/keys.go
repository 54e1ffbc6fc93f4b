package pushdown

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// The translator comes before the others, which know nothing of subqueries.
func init() { registerTranslator(translator{priority: -1, translate: matchKeys}) }

// matchKeys translates tests against the rows of a subquery that has been run.
func matchKeys(p *Planner, s *Search, condition plan.Expr) (match, bool) {
	if !plan.HasSubquery(condition) {
		return match{}, false
	}
	listed := withListedKeys(condition, true)
	if plan.HasSubquery(listed) {
		return match{}, false
	}
	return p.match(s, listed)
}

// withListedKeys rewrites such tests as in. Where text must be converted, the two
// differ in false against null, which does not matter in a positive position.
func withListedKeys(e plan.Expr, positive bool) plan.Expr {
	subquery, ok := e.(*plan.Subquery)
	if !ok {
		call, _ := e.(*plan.Call)
		positive = positive && call != nil && (call.Fn.Name == "and" || call.Fn.Name == "or")
		return plan.MapOperands(e, func(operand plan.Expr) plan.Expr { return withListedKeys(operand, positive) })
	}
	values, ok := subquery.Input.(*plan.Values)
	if !ok || subquery.Kind != plan.In || len(values.Output) != 1 {
		return e
	}
	sides, ok := plan.AsCall(subquery.Test, "=")
	if !ok || sides[1] != plan.Expr(values.Output[0]) || (!positive && !plan.Equality{Inner: sides[1], Outer: sides[0]}.Exact()) {
		return e
	}
	args := []plan.Expr{sides[0]}
	for _, v := range Distinct(values, 0) {
		if v, ok := keyAs(sides[0].Type(), v); ok {
			args = append(args, plan.Constant(v))
		}
	}
	if !positive && slices.ContainsFunc(values.Rows, func(row value.Row) bool { return len(slices.Collect(row[0].Elements())) == 0 }) {
		args = append(args, &plan.Literal{Of: sides[0].Type()})
	}
	if len(args) == 1 {
		return plan.Constant(value.OfBool(false))
	}
	return plan.Predicate("in", args...)
}

// keyAs reads a key of text as a comparison with an address or a number does. It is false if the key then equals nothing.
func keyAs(t value.Type, key value.Value) (value.Value, bool) {
	switch {
	case t == value.IP && key.Kind() == value.String:
		return value.Coerce(key, t)
	case t == value.IP:
		return key, key.Kind() == value.IP
	case t.IsNumeric() && key.Kind() == value.String:
		return value.AsNumber(key)
	}
	return key, true
}

// Distinct lists the values in one column, without nulls and arrays.
func Distinct(values *plan.Values, column int) []value.Value {
	var found []value.Value
	for _, row := range values.Rows {
		found = slices.AppendSeq(found, row[column].Elements())
	}
	slices.SortFunc(found, value.Compare)
	return slices.CompactFunc(found, value.Equal)
}
