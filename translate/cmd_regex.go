package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindRegex) }

func bindRegex(b *binder, r *syntax.Regex) {
	matches := b.call(r.Pattern, "regexp", b.stringInput(r.Field, "Regex command", b.field(r.Field)), b.expr(r.Pattern))
	if r.Negated {
		matches = b.call(r, "not", matches)
	}
	b.filter(matches)
}

// stringInput checks that a command which works on text is given text.
func (b *binder) stringInput(at syntax.Expr, command string, e plan.Expr) plan.Expr {
	if t := e.Type(); t != value.String && t != value.Dynamic && t != value.Undefined {
		b.failAt(at, diag.Type, "%s requires a field of string type, but got %s", command, t)
	}
	return b.convert(e, value.String)
}
