package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

func init() { register(bindFlatten) }

func bindFlatten(b *binder, f *syntax.Flatten) {
	object := b.named(f.Field)
	inside := b.scope.where(func(other field) bool { return strings.HasPrefix(other.name, object.name+".") })
	slices.SortStableFunc(inside, func(a, b field) int { return strings.Compare(a.name, b.name) })
	switch {
	case len(inside) == 0 && object.column.Of != value.Struct && object.column.Of != value.Array:
		b.failAt(f.Field, diag.Type, "flatten needs an object, but %s is %s", object.name, object.column.Of)
	case f.Names != nil && len(f.Names) != len(inside):
		b.failAt(f, diag.Semantic, "The number of aliases has to match the number of flattened fields. Expected %d (%s), got %d",
			len(inside), strings.Join((&scope{fields: inside}).names(), ", "), len(f.Names))
	default:
		for i, member := range inside {
			name := member.name[len(object.name)+1:]
			if f.Names != nil {
				name = f.Names[i].Text
			}
			b.scope.set(name, member.column)
			// What is deeper stays inside its own object.
			if f.Names == nil && strings.Contains(name, ".") {
				b.scope.fields[indexOf(b.scope.fields, name)].hidden = true
			}
		}
	}
}
