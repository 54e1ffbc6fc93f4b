package translate

import "pplproxy/translate/syntax"

func init() { register(bindRegex) }

func bindRegex(b *binder, r *syntax.Regex) {
	matches := b.call(r.Pattern, "regexp", b.stringInput(r.Field, "Regex command", b.field(r.Field)), b.expr(r.Pattern))
	if r.Negated {
		matches = b.call(r, "not", matches)
	}
	b.filter(matches)
}
