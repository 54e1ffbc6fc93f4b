package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerSpecialForm(withArity(2, 2, bindTimeBound(">=")), "earliest")
	registerSpecialForm(withArity(2, 2, bindTimeBound("<=")), "latest")
	registerSpecialForm(withArity(2, 2, bindMvmap), "mvmap")
}

// bindTimeBound writes a plain comparison, which pushdown knows as a range.
func bindTimeBound(operator string) func(*binder, *syntax.Call) plan.Expr {
	return func(b *binder, call *syntax.Call) plan.Expr {
		args := b.exprs(call.Args)
		return b.compare(call, operator, args[1], b.call(call.Args[0], function.RelativeTimeName, args[0]))
	}
}

// bindMvmap writes transform, with the array's field as the lambda's parameter.
func bindMvmap(b *binder, call *syntax.Call) plan.Expr {
	source := call.Args[0]
	for inner, ok := source.(*syntax.Call); ok && len(inner.Args) > 0; inner, ok = source.(*syntax.Call) {
		source = inner.Args[0]
	}
	lambda, written := call.Args[1].(*syntax.Lambda)
	if !written {
		lambda = &syntax.Lambda{Span: call.Span, Body: call.Args[1]}
		if field, ok := source.(*syntax.FieldRef); ok {
			lambda.Params = []string{field.Name}
		} else {
			b.failAt(call.Args[0], diag.Semantic, "the first argument of mvmap must be a field, or a function of one")
		}
	}
	return b.call(call, "transform", b.expr(call.Args[0]), b.expr(lambda))
}
