package translate

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// ifElse is then where when holds, else otherwise. Both have then's type.
func ifElse(when, then, otherwise plan.Expr) plan.Expr {
	return &plan.Case{Branches: []plan.Branch{{When: when, Then: then}}, Else: otherwise, Of: then.Type()}
}

func nullOf(t value.Type) plan.Expr { return &plan.Literal{Of: t} }

func boolConstant(b bool) plan.Expr { return plan.Constant(value.OfBool(b)) }

func doubleConstant(f float64) plan.Expr { return plan.Constant(value.OfDouble(f)) }

func textConstant(text string) plan.Expr { return plan.Constant(value.OfString(text)) }

func intConstant(n int) plan.Expr { return plan.Constant(value.OfInt(n)) }

// firstPresent is a, or b where a is null.
func firstPresent(a, b plan.Expr) plan.Expr { return choose(plan.Predicate("isnotnull", a), a, b) }

// choose is ifElse for sides of different types.
func choose(condition, then, otherwise plan.Expr) plan.Expr {
	t, _ := keepBoth(then.Type(), otherwise.Type())
	return &plan.Case{Branches: []plan.Branch{{When: condition, Then: widened(then, t)}}, Else: widened(otherwise, t), Of: t}
}

// widened makes e fit a column of type t.
func widened(e plan.Expr, t value.Type) plan.Expr {
	if e.Type() == t || t == value.Dynamic {
		return e
	}
	return &plan.Convert{Value: e, To: t}
}

// slot reads an item, whose type is known, from a tuple.
func slot(tuple plan.Expr, index int, of value.Type) plan.Expr {
	return &plan.Call{Fn: function.Named("$slot"), Args: []plan.Expr{tuple, intConstant(index)}, Of: of}
}

func isNullLiteral(e plan.Expr) bool {
	literal, ok := e.(*plan.Literal)
	return ok && literal.Value.IsNull()
}
