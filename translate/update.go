package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

// update gives a field a new value, and leaves its place and visibility alone.
func (b *binder) update(f field, e plan.Expr) {
	column := b.compute(f.name, e)
	if i := indexOf(b.scope.fields, f.name); i >= 0 {
		b.scope.fields = slices.Clone(b.scope.fields)
		b.scope.fields[i].column = column
	} else {
		b.scope.set(f.name, column)
	}
}

// appendField makes name the last field, even if it was there before.
func (b *binder) appendField(name string, e plan.Expr) {
	column := b.compute(name, e)
	b.scope.remove(name)
	b.scope.set(name, column)
}

// stringInput checks that a command which works on text is given text.
func (b *binder) stringInput(at syntax.Expr, command string, e plan.Expr) plan.Expr {
	if t := e.Type(); t != value.String && t != value.Dynamic && t != value.Undefined {
		b.failAt(at, diag.Type, "%s requires a field of string type, but got %s", command, t)
	}
	return b.convert(e, value.String)
}

// ifElse is then where when holds, else otherwise. Both have then's type.
func ifElse(when, then, otherwise plan.Expr) plan.Expr {
	return &plan.Case{Branches: []plan.Branch{{When: when, Then: then}}, Else: otherwise, Of: then.Type()}
}

func nullOf(t value.Type) plan.Expr { return &plan.Literal{Of: t} }

func textConstant(text string) plan.Expr { return plan.Constant(value.OfString(text)) }

func intConstant(n int) plan.Expr { return plan.Constant(value.OfInt(n)) }
