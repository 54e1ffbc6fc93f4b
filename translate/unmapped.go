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

// offerUnknown adds for each such name a field that the data may or may not hold. It is shown only if a command selects it.
func (b *binder) offerUnknown(valueOf func(name string) plan.Expr) {
	var offered []field
	b.scope.withIndex(func() {
		for _, name := range b.unknownAfter() {
			if b.isInKnownStruct(name) || b.stopped() {
				continue
			}
			column := b.compute(name, valueOf(name))
			b.unmappedNames[column] = name
			if i := b.scope.indexOf(name); i >= 0 && b.scope.fields[i].isUnmappedName() {
				column = b.compute(name, firstPresent(column, b.scope.fields[i].column))
				b.scope.fields[i].replaced = true
			}
			offered = append(offered, field{name: name, column: column, hidden: true, dynamic: true})
		}
	})
	b.scope.add(offered...)
}
