package translate

import "pplproxy/translate/syntax"

func init() { register(bindNoMv) }

func bindNoMv(b *binder, n *syntax.NoMv) {
	f := b.named(n.Field)
	b.assign(f.name, b.call(n, "$lines", f.column))
}
