package plan

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"slices"
	"strings"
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
	conditions := Conjuncts(e)
	for i, condition := range conditions {
		first := BoundsOf(condition)
		for j := i + 1; len(first) == 1 && j < len(conditions); j++ {
			second := BoundsOf(conditions[j])
			if len(second) != 1 || second[0].Column != first[0].Column || second[0].Upper == first[0].Upper {
				continue
			}
			if first[0].Upper {
				first, second = second, first
			}
			conditions[i] = Within(first[0], second[0])
			return JoinBounds(And(slices.Delete(conditions, j, j+1)...))
		}
	}
	return e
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
