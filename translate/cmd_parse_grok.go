package translate

import (
	"pplproxy/internal/grok"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindParse)
	register(bindGrok)
}

func bindParse(b *binder, e *syntax.Extract) {
	text := b.convert(b.expr(e.Text), value.String)
	for _, group := range b.namedGroups(e.Pattern) {
		b.appendField(group.name, b.call(e.Pattern, "$parse", text, plan.Constant(e.Pattern.Value), group.number))
	}
}

func bindGrok(b *binder, g *syntax.Grok) {
	text := b.convert(b.expr(g.Text), value.String)
	expanded, fields, err := grok.Expand(g.Pattern.Value.Text())
	if err != nil {
		b.failNear(g.Pattern, err)
	}
	for _, f := range fields {
		args := []plan.Expr{text, textConstant(expanded)}
		for _, group := range f.Groups {
			args = append(args, intConstant(group))
		}
		b.appendField(f.Name, b.call(g.Pattern, "$grok", args...))
	}
}
