package translate

import (
	"cmp"
	"strings"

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
		b.appendField(f.Name, b.convert(b.call(g.Pattern, "$grok", args...), cmp.Or(grokTypes[strings.ToLower(f.Type)], value.String)))
	}
}

var grokTypes = map[string]value.Type{
	"int": value.Long, "integer": value.Long, "long": value.Long, "float": value.Double, "double": value.Double, "boolean": value.Boolean,
}
