package translate

import "pplproxy/translate/syntax"

func init() { register(bindSearch) }

func bindSearch(b *binder, s *syntax.Search) {
	from := b.source(s.Source)
	b.node, b.scope = from.node, from.scope
}
