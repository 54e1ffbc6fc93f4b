package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/translate/syntax"
)

func init() { register(bindFields) }

func bindFields(b *binder, f *syntax.Fields) {
	var chosen []field
	for _, ref := range f.Fields {
		for _, match := range b.matching(ref) {
			if indexOf(chosen, match.name) < 0 {
				match.hidden = false
				chosen = append(chosen, match)
			}
		}
	}
	if f.Remove {
		for _, match := range chosen {
			b.scope.remove(match.name)
		}
	} else {
		for _, match := range chosen {
			chosen = append(chosen, b.scope.under(match.name)...)
		}
		b.scope.fields = chosen
	}
	if len(b.scope.visible()) == 0 {
		b.failAt(f, diag.Semantic, "this leaves no field")
	}
}
