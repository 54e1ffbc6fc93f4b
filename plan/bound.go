package plan

import (
	"slices"
	"strings"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

// Bound is a condition such as `@timestamp >= '2024-02-01'`.
type Bound struct {
	Column *Column
	Limit  value.Value
	// Upper is set for < and <=, and Inclusive for <= and >=.
	Upper, Inclusive bool
}

// BoundsOf returns the one or two bounds that a condition sets on a column, or none.
func BoundsOf(condition Expr) []Bound {
	call, ok := condition.(*Call)
	if !ok || len(call.Args) < 2 {
		return nil
	}
	name, args := call.Fn.Name, call.Args
	if _, flipped := args[0].(*Literal); flipped && len(args) == 2 {
		name, args = strings.NewReplacer("<", ">", ">", "<").Replace(name), []Expr{args[1], args[0]}
	}
	var constants []value.Value
	for _, arg := range args[1:] {
		literal, ok := arg.(*Literal)
		if !ok || literal.Value.IsNull() || literal.Value.Kind() == value.Array {
			return nil
		}
		constants = append(constants, literal.Value)
	}
	switch column, ok := args[0].(*Column); {
	case ok && name == function.WithinName:
		return []Bound{{column, constants[0], false, constants[2].IsTrue()}, {column, constants[1], true, constants[3].IsTrue()}}
	case ok && (name[0] == '<' || name[0] == '>'):
		return []Bound{{column, constants[0], name[0] == '<', len(name) == 2}}
	}
	return nil
}

// TimeBoundsOf is BoundsOf for a timestamp that is compared with fixed times.
func TimeBoundsOf(condition Expr) []Bound {
	bounds := BoundsOf(condition)
	if slices.ContainsFunc(bounds, func(b Bound) bool { return b.Column.Of != value.Timestamp || b.Limit.Kind() != value.Timestamp }) {
		return nil
	}
	return bounds
}

// Admits reports whether a value meets the bound.
func (b Bound) Admits(v value.Value) bool {
	order := value.Compare(v, b.Limit)
	if order == 0 {
		return b.Inclusive
	}
	return (order < 0) == b.Upper
}

// Operator is <, <=, > or >=.
func (b Bound) Operator() string {
	operator := ">"
	if b.Upper {
		operator = "<"
	}
	if b.Inclusive {
		operator += "="
	}
	return operator
}

// Condition returns the bound as a comparison.
func (b Bound) Condition() Expr { return Predicate(b.Operator(), b.Column, Constant(b.Limit)) }

// Within is the condition that one and the same value meets both bounds.
func Within(lower, upper Bound) Expr {
	return Predicate(function.WithinName, lower.Column, Constant(lower.Limit), Constant(upper.Limit),
		Constant(value.OfBool(lower.Inclusive)), Constant(value.OfBool(upper.Inclusive)))
}

// JoinBounds makes a lower and an upper bound on a column, among the conjuncts of e, one Within.
func JoinBounds(e Expr) Expr {
	type side struct {
		column *Column
		upper  bool
	}
	alone := map[side][]int{} // places in joined
	var joined []Expr
	conditions := Conjuncts(e)
	for _, condition := range conditions {
		if bounds := BoundsOf(condition); len(bounds) == 1 {
			own, opposite := side{bounds[0].Column, bounds[0].Upper}, side{bounds[0].Column, !bounds[0].Upper}
			if places := alone[opposite]; len(places) > 0 {
				lower, upper := BoundsOf(joined[places[0]])[0], bounds[0]
				if lower.Upper {
					lower, upper = upper, lower
				}
				joined[places[0]] = Within(lower, upper)
				alone[opposite] = places[1:]
				continue
			}
			alone[own] = append(alone[own], len(joined))
		}
		joined = append(joined, condition)
	}
	if len(joined) == len(conditions) {
		return e
	}
	return And(joined...)
}

// PathOf returns the path that a column of the scan reads, or "".
func (n *Scan) PathOf(column *Column) string {
	for _, f := range n.Fields {
		if f.Column == column {
			return f.Path
		}
	}
	return ""
}
