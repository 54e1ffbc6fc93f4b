package translate

import (
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindHead) }

func bindHead(b *binder, h *syntax.Head) {
	b.node = &plan.Limit{Input: b.node, Count: h.Count, Offset: h.Offset}
}
