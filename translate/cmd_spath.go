package translate

import (
	"strings"

	"pplproxy/internal/function"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindSpath) }

// bindSpath gives each name that later commands read from the JSON an extraction
// of its own, so the whole document is flattened only where all of it is wanted.
func bindSpath(b *binder, s *syntax.Spath) {
	input, output := b.column(s.Input), s.Output.Text
	if s.Path != nil {
		b.appendField(output, b.call(s.Path, function.JSONExtractName, input, b.expr(s.Path)))
		return
	}
	flattened := b.compute(output, b.call(s.Input, function.JSONFlattenName, input))
	b.scope.set(output, flattened)
	b.scope.moveLast(output)
	member := func(name string) plan.Expr {
		return b.call(s.Input, function.JSONMemberName, input, textConstant(name))
	}
	qualifiers := b.scope.fields[indexOf(b.scope.fields, output)].qualifiers
	for _, name := range b.after.unqualified(qualifiers...).Names {
		if inner, ok := strings.CutPrefix(name, output+"."); ok {
			b.scope.remove(name)
			b.scope.add(field{name: name, column: b.compute(name, member(inner)), hidden: true, qualifiers: qualifiers})
		}
	}
	if !s.Bare {
		return
	}
	b.offerUnknown(member)
	if len(b.after.Patterns) > 0 {
		b.offerSpread(flattened)
	}
}

// isInKnownStruct reports whether name is a path into a column that a command computed.
func (b *binder) isInKnownStruct(name string) bool {
	if f, ok := b.scope.find(name); ok && f.isUnmappedName() {
		return false
	}
	e, ok := b.member(name)
	return ok && b.unmappedNames[e.(*plan.Member).Value.(*plan.Column)] == ""
}
