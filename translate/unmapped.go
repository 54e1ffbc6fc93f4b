package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// The values of Options.UnmappedFields beside the default, auto.
const (
	unmappedLoad  = "load"
	unmappedNull  = "null"
	unmappedError = "error"
)

// loads reports whether a path that the table does not map is read from _source.
func (b *binding) loads(table *schema.Table, path string) bool {
	switch b.UnmappedFields {
	case unmappedLoad:
		return true
	case unmappedNull, unmappedError:
		return false
	}
	return table.MayHold(path)
}

// loadsMatching reports whether an unmapped path that is loaded could fit pattern.
func (b *binding) loadsMatching(table *schema.Table, pattern string) bool {
	start, _, _ := strings.Cut(pattern, "*")
	return b.loads(table, start+"*") || (strings.Contains(pattern, ".") && slices.ContainsFunc(table.All(), func(f *schema.Field) bool {
		return strings.HasPrefix(f.Path, start) && b.loads(table, f.Path+".*")
	}))
}

// unknownAfter lists the names that later commands read and that nothing in
// scope is known to hold.
func (b *binder) unknownAfter() []string {
	return slices.DeleteFunc(slices.Clone(b.after.Names), func(name string) bool {
		f, ok := b.scope.find(name)
		return ok && !f.isUnmappedName()
	})
}

// offer adds a field that the data may or may not hold. It yields to any other
// field of that name, and is shown only if a command selects it.
func (b *binder) offer(name string, e plan.Expr) {
	column := b.compute(name, e)
	b.unmappedNames[column] = name
	if i := indexOf(b.scope.fields, name); i >= 0 && b.scope.fields[i].isUnmappedName() {
		column = b.compute(name, firstPresent(column, b.scope.fields[i].column))
		b.scope.fields = slices.Delete(slices.Clone(b.scope.fields), i, i+1)
	}
	b.scope.add(field{name: name, column: column, hidden: true, dynamic: true})
}
