package translate

import (
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindConvert) }

func bindConvert(b *binder, c *syntax.Convert) {
	// Every conversion reads the fields as they were before the command.
	var sources []field
	for _, conversion := range c.Conversions {
		source := b.named(conversion.Field)
		if indexOf(sources, source.name) >= 0 {
			b.failAt(conversion.Field, diag.Semantic, "Field '%s' cannot be converted more than once", source.name)
		}
		sources = append(sources, source)
	}
	format := strings.TrimSpace(c.TimeFormat)
	for i, conversion := range c.Conversions {
		converted := b.converted(conversion, sources[i].column, format)
		if name := conversion.Name.Text; name != "" && name != sources[i].name {
			b.assign(name, converted)
		} else {
			b.update(sources[i], converted)
		}
	}
}

func (b *binder) converted(c syntax.Conversion, e plan.Expr, timeFormat string) plan.Expr {
	switch c.Function {
	case "none":
		return e
	case "mktime":
		return b.call(c.Field, "$mktime", e, textConstant(timeFormat))
	case "ctime":
		if timeFormat == "" {
			return nullOf(value.String)
		}
		if !e.Type().IsTemporal() {
			e = b.convert(e, value.Double)
		}
		return b.call(c.Field, "strftime", e, textConstant(timeFormat))
	}
	return b.call(c.Field, "$"+c.Function, e)
}
