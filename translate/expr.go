package translate

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerExpr(func(_ *binder, e *syntax.Literal) plan.Expr { return plan.Constant(e.Value) })
	registerExpr((*binder).field)
	registerExpr(bindCall)
	registerExpr(bindLambda)
}

var (
	exprBinders = map[reflect.Type]func(*binder, syntax.Expr) plan.Expr{}
	// specialForms bind calls that are more than a table entry applied to values.
	specialForms = map[string]func(*binder, *syntax.Call) plan.Expr{}
)

func registerExpr[E syntax.Expr](bind func(*binder, E) plan.Expr) {
	exprBinders[reflect.TypeFor[E]()] = func(b *binder, e syntax.Expr) plan.Expr { return bind(b, e.(E)) }
}

func registerSpecialForm(bind func(*binder, *syntax.Call) plan.Expr, names ...string) {
	for _, name := range names {
		specialForms[name] = bind
	}
}

func (b *binder) expr(e syntax.Expr) plan.Expr {
	if b.SQL {
		if bound := b.sqlExpr(e); bound != nil {
			return bound
		}
	}
	bind, ok := exprBinders[reflect.TypeOf(e)]
	if !ok {
		b.fail(fmt.Errorf("no binder for %T", e))
		return plan.Constant(value.Null)
	}
	return bind(b, e)
}

func (b *binder) exprs(list []syntax.Expr) []plan.Expr {
	bound := make([]plan.Expr, len(list))
	for i, e := range list {
		bound[i] = b.expr(e)
	}
	return bound
}

// condition binds an expression that must be true, false or null. For a
// multi-valued field it holds if any value is true.
func (b *binder) condition(e syntax.Expr) plan.Expr {
	bound := b.expr(e)
	if t := bound.Type(); t != value.Boolean && t != value.Undefined && t != value.Dynamic {
		b.failAt(e, diag.Type, "a condition must be boolean, not %s", t)
	}
	if subquery, ok := bound.(*plan.Subquery); ok && subquery.Kind != plan.Scalar {
		return bound
	}
	if _, ok := bound.(*plan.Call); ok && bound.Type() == value.Boolean {
		return bound
	}
	return b.call(e, "=", bound, boolConstant(true))
}

func bindCall(b *binder, call *syntax.Call) plan.Expr {
	if column := b.aggregated[call]; column != nil {
		return column
	}
	if b.stopped() {
		return plan.Constant(value.Null)
	}
	if call.Name == "coalesce" && !b.inCoalesce {
		b.inCoalesce = true
		defer func() { b.inCoalesce = false }()
	}
	if bind, ok := specialForms[call.Name]; ok {
		return bind(b, call)
	}
	if _, known := function.Lookup(call.Name); !known && b.SQL {
		return b.call(call, call.Name) // the arguments of the plugin's own functions, such as field='ts', need not be expressions
	}
	return b.call(call, call.Name, b.exprs(call.Args)...)
}

// call checks a call against the function table, and folds it if it is constant.
// Errors point at the syntax at.
func (b *binder) call(at syntax.Expr, name string, args ...plan.Expr) plan.Expr {
	fn, ok := function.Lookup(name)
	if !ok {
		err := diag.At(at.Where(), diag.Syntax, "unknown function %q", name).Suggest(name, slices.DeleteFunc(function.Names(), function.IsInternal))
		if hint, ok := splunkFunctions[name]; ok {
			err = err.Hint("%s", hint)
		}
		if _, ok := function.LookupAggregate(name); ok {
			err = err.Hint("%s is an aggregate: use it in stats or eventstats", name)
		}
		b.fail(err)
		return plan.Constant(value.Null)
	}
	site := b.resolve(at, name, fn.Sig, args)
	if b.err != nil {
		return plan.Constant(value.Null)
	}
	if _, err := fn.Compile(b.Env, site); err != nil {
		b.failNear(at, err)
	}
	b.volatility = max(b.volatility, fn.VolatilityAt(site))
	b.extracts = b.extracts || slices.Contains(extractions, name)
	call := &plan.Call{Fn: fn, Args: args, Of: site.Result}
	if slices.Contains(site.Constants, nil) || fn.Volatility == function.PerRow {
		return call
	}
	return b.fold(at, call)
}

func (b *binder) resolve(at syntax.Expr, name string, signature function.Signature, args []plan.Expr) function.Site {
	site := plan.SiteOf(args, value.Undefined)
	var ok bool
	_, site.Result, ok = signature.Resolve(site.Types)
	switch takes := signature.String(); {
	case ok:
	case strings.Contains(takes, "any, any") && signature.Counts(len(args)):
		b.fail(diag.At(at.Where(), diag.Type, "%s cannot be applied to %v: these types do not go together", name, site.Types).
			Hint("convert one with cast, as in cast(x as string)"))
	default:
		b.failAt(at, diag.Type, "%s cannot be applied to %v; it takes %s", name, site.Types, strings.ReplaceAll(takes, "any", "value"))
	}
	return site
}

// fold evaluates a constant expression now, so that pushdown sees a literal.
func (b *binder) fold(at syntax.Expr, e plan.Expr) plan.Expr {
	if b.err != nil {
		return e
	}
	v, err := b.Fold(e)
	if err != nil && b.guarded > 0 {
		return e // fails only if a row reaches it
	} else if err != nil {
		b.failNear(at, err)
	}
	if v.IsNull() || (e.Type() != value.Dynamic && !e.Type().IsNumeric()) || v.Kind() == value.Array {
		return &plan.Literal{Value: v, Of: e.Type()}
	}
	return plan.Constant(v)
}

// convert makes e have type to. What does not convert is null.
func (b *binder) convert(e plan.Expr, to value.Type) plan.Expr {
	if literal, ok := e.(*plan.Literal); ok {
		return &plan.Literal{Value: b.Env.Zone.CoerceEach(literal.Value, to), Of: to}
	}
	if e.Type() == to {
		return e
	}
	return &plan.Convert{Value: e, To: to}
}

func bindLambda(b *binder, lambda *syntax.Lambda) plan.Expr {
	bound := &plan.Lambda{}
	for _, name := range lambda.Params {
		bound.Params = append(bound.Params, plan.NewColumn(name, value.Dynamic))
	}
	outer := b.locals
	b.locals = slices.Concat(outer, bound.Params)
	bound.Body = b.expr(lambda.Body)
	b.locals = outer
	return bound
}
