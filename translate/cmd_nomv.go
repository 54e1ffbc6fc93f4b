package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

func init() { register(bindNoMv) }

func bindNoMv(b *binder, n *syntax.NoMv) {
	if _, ok := b.lookup(n.Field.Name); !ok {
		b.assign(n.Field.Name, textConstant("")) // as the plugin does
		return
	}
	f := b.named(n.Field)
	if t := f.column.Of; t != value.Array && t != value.Dynamic && t != value.Undefined {
		b.fail(diag.At(n.Field.Span, diag.Type, "nomv needs an array, but %s has the type %s", f.name, t).
			Hint("for a multi-valued field, put eval %[1]s = array(%[1]s) first", f.name))
	}
	b.appendField(f.name, b.call(n, "$lines", f.column))
}
