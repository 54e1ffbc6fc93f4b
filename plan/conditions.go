package plan

import (
	"pplproxy/internal/value"
)

// Conjuncts splits a condition at its ands.
func Conjuncts(e Expr) []Expr {
	if args, ok := AsCall(e, "and"); ok {
		return append(Conjuncts(args[0]), Conjuncts(args[1])...)
	}
	return []Expr{e}
}

// And joins conditions. With none it is true.
func And(conditions ...Expr) Expr {
	if len(conditions) == 0 {
		return Constant(value.OfBool(true))
	}
	all := conditions[0]
	for _, condition := range conditions[1:] {
		all = Predicate("and", all, condition)
	}
	return all
}

// Filtered keeps the rows of n for which all conditions are true.
func Filtered(n Node, conditions ...Expr) Node {
	if len(conditions) == 0 {
		return n
	}
	return &Filter{Input: n, Condition: And(conditions...)}
}

// Partition splits conditions into those that pass a test, and the others.
func Partition[T any](conditions []T, test func(T) bool) (passed, failed []T) {
	for _, condition := range conditions {
		if test(condition) {
			passed = append(passed, condition)
		} else {
			failed = append(failed, condition)
		}
	}
	return passed, failed
}

// RejectsNull returns columns whose being null keeps a condition from being true.
func RejectsNull(condition Expr) []*Column {
	var columns []*Column
	for _, conjunct := range Conjuncts(condition) {
		if args, ok := AsCall(conjunct, "isnotnull"); ok {
			conjunct = args[0]
		}
		columns = append(columns, nullWith(conjunct)...)
	}
	return columns
}

// nullWith returns columns whose being null makes e null.
func nullWith(e Expr) []*Column {
	if column, ok := e.(*Column); ok {
		return []*Column{column}
	}
	if args, ok := AsCall(e, "in"); ok {
		return nullWith(args[0])
	}
	var columns []*Column
	if call, ok := e.(*Call); ok && !call.Fn.TakesNulls {
		for _, arg := range call.Args {
			columns = append(columns, nullWith(arg)...)
		}
	}
	return columns
}

// NotTrue holds where a condition is false or null.
func NotTrue(condition Expr) Expr {
	return &Case{Branches: []Branch{{When: condition, Then: Constant(value.OfBool(false))}}, Else: Constant(value.OfBool(true)), Of: value.Boolean}
}

// AsNotTrue returns the condition of a NotTrue.
func AsNotTrue(e *Case) (Expr, bool) {
	if len(e.Branches) != 1 || e.Of != value.Boolean {
		return nil, false
	}
	then, _ := e.Branches[0].Then.(*Literal)
	otherwise, _ := e.Else.(*Literal)
	return e.Branches[0].When, then != nil && otherwise != nil && value.Equal(then.Value, value.OfBool(false)) && otherwise.Value.IsTrue()
}
