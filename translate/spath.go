package translate

import (
	"pplproxy/internal/function"
	"pplproxy/translate/syntax"
)

func init() { register(bindSpath) }

func bindSpath(b *binder, s *syntax.Spath) {
	input := b.column(s.Input)
	if s.Path != nil {
		b.assign(s.Output.Text, b.call(s.Path, function.JSONExtractName, input, b.expr(s.Path)))
		return
	}
	b.assign(s.Output.Text, b.call(s.Input, function.JSONFlattenName, input))
}
