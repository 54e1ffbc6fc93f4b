package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerSpecialForm(withArity(3, 3, bindCase), "if")
	registerSpecialForm(bindCase, "case")
	registerSpecialForm(bindCoalesce, "coalesce")
	registerSpecialForm(withArity(2, 2, bindCoalesce), "ifnull")
	registerSpecialForm(withArity(2, 2, bindNullif), "nullif")
}

// withArity checks the number of arguments before a special form is bound.
func withArity(least, most int, bind func(*binder, *syntax.Call) plan.Expr) func(*binder, *syntax.Call) plan.Expr {
	return func(b *binder, call *syntax.Call) plan.Expr {
		if len(call.Args) >= least && len(call.Args) <= most {
			return bind(b, call)
		}
		b.fail(diag.At(call.Span, diag.Type, "%s cannot take %d arguments", call.Name, len(call.Args)).
			Hint("write %s", function.Named(call.Name).Forms()[0]))
		return plan.Constant(value.Null)
	}
}

// bindCase takes pairs of a condition and a value, then perhaps a default.
// Branches that a constant condition rules out are dropped.
func bindCase(b *binder, call *syntax.Call) plan.Expr {
	var conditions, results []plan.Expr
	b.guarded++
	for pair := range slices.Chunk(call.Args, 2) {
		if len(pair) == 2 {
			conditions = append(conditions, b.condition(pair[0]))
		}
		results = append(results, b.expr(pair[len(pair)-1]))
	}
	b.guarded--
	if len(results) == len(conditions) {
		results = append(results, plan.Constant(value.Null))
	}
	if call.Name == "case" && mixesTextAndNumbers(results) {
		b.fail(diag.At(call.Span, diag.Type, "the branches of case mix strings and numbers").Hint("cast them to one type"))
	}
	bound := &plan.Case{Of: b.unify(call, results), Else: results[len(conditions)]}
	for i, condition := range conditions {
		if literal, constant := condition.(*plan.Literal); !constant {
			bound.Branches = append(bound.Branches, plan.Branch{When: condition, Then: results[i]})
		} else if literal.Value.IsTrue() {
			bound.Else = results[i]
			break
		}
	}
	if len(bound.Branches) == 0 {
		return bound.Else
	}
	return bound
}

func mixesTextAndNumbers(alternatives []plan.Expr) bool {
	return slices.ContainsFunc(alternatives, func(e plan.Expr) bool { return e.Type() == value.String }) &&
		slices.ContainsFunc(alternatives, func(e plan.Expr) bool { return e.Type().IsNumeric() })
}

// unify converts alternatives to one type, which is string if they are scalars
// with no other in common.
func (b *binder) unify(at *syntax.Call, alternatives []plan.Expr) value.Type {
	if b.SQL {
		b.readTextsAsTimes(at, alternatives)
	}
	common := value.Undefined
	for _, e := range alternatives {
		wider, ok := value.Widen(common, e.Type())
		switch {
		case ok:
			common = wider
		case common == value.Lambda || e.Type() == value.Lambda:
			b.failAt(at, diag.Type, "%s cannot return a lambda", at.Name)
		case max(common, e.Type()) >= value.Struct:
			common = value.Dynamic
		default:
			common = value.String
		}
	}
	for i, e := range alternatives {
		if e.Type() == value.Time && common == value.Timestamp {
			e = b.call(at, "timestamp", e)
		}
		alternatives[i] = b.convert(e, common)
	}
	return common
}

func bindCoalesce(b *binder, call *syntax.Call) plan.Expr {
	args := b.exprs(call.Args)
	b.unify(call, args)
	return b.call(call, "coalesce", args...)
}

func bindNullif(b *binder, call *syntax.Call) plan.Expr {
	args := b.exprs(call.Args)
	args[0] = b.repeatable(call, args[0])
	equal, null := b.compare(call, "=", args[0], args[1]), &plan.Literal{Of: args[0].Type()}
	if literal, constant := equal.(*plan.Literal); !constant {
		return &plan.Case{Branches: []plan.Branch{{When: equal, Then: null}}, Else: args[0], Of: null.Of}
	} else if literal.Value.IsTrue() {
		return null
	}
	return args[0]
}

// repeatable admits an operand that a rewrite mentions twice. Nesting such
// rewrites doubles the plan each time.
func (b *binder) repeatable(at syntax.Expr, e plan.Expr) plan.Expr {
	const maxParts = 10_000
	parts := 0
	plan.Visit(e, func(plan.Expr) { parts++ })
	if parts > maxParts {
		b.fail(diag.At(at.Where(), diag.LimitExceeded, "this expression is too complex").Hint("compute its inner part with eval first"))
		return plan.Constant(value.Null)
	}
	return e
}
