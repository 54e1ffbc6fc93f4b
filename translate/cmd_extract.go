package translate

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
	"slices"
)

func init() { register(bindExtractPairs) }

// bindExtractPairs gives each name that later commands read an extraction of its own, as spath does.
func bindExtractPairs(b *binder, e *syntax.ExtractPairs) {
	text := b.convert(b.column(e.Field), value.String)
	for _, name := range slices.DeleteFunc(b.unknownAfter(), b.isInKnownStruct) {
		b.offer(name, b.call(e.Field, function.PairName, text, textConstant(name)))
	}
	if b.after.Shown || len(b.after.Patterns) > 0 {
		pairs := spreadField(b.compute("*", b.call(e.Field, function.PairsName, text)), b.after.Shown)
		pairs.spread.inOrder = true
		b.scope.add(pairs)
	}
}
