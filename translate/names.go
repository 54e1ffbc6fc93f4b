package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// field resolves a reference, or fails with what to try.
func (b *binder) field(ref *syntax.FieldRef) plan.Expr {
	if b.SQL {
		return b.sqlColumn(ref)
	}
	if e, ok := b.lookup(ref.Name); ok {
		return e
	}
	_, removed := b.scope.removedBy(ref.Name)
	if isNull := (b.UnmappedFields == unmappedNull && !removed) || (b.inCoalesce && b.UnmappedFields != unmappedError); !isNull {
		b.fail(b.unknownField(ref))
	}
	return plan.Constant(value.Null)
}

// lookup tries lambda parameters, the scope, then enclosing pipelines. An unmapped name
// yields to a known field of any of them.
func (b *binder) lookup(name string) (plan.Expr, bool) {
	for _, local := range slices.Backward(b.locals) {
		if local.Name == name {
			return local, true
		}
		if path, ok := strings.CutPrefix(name, local.Name+"."); ok {
			return &plan.Member{Value: local, Path: path, Of: value.Dynamic}, true
		}
	}
	f, found := b.scope.find(name)
	if found && (!f.isUnmappedName() || !b.outer.knows(name)) {
		if b.nulls[f.column] {
			return plan.Constant(value.Null), true
		}
		return f.column, true
	}
	if member, ok := b.member(name); ok && !found {
		return member, true
	}
	// A field that a command made answers to the names of the source too.
	for _, qualifier := range qualifiersOf(b.origin) {
		if own, ok := strings.CutPrefix(name, qualifier+"."); ok && qualifier != "" && indexOf(b.scope.fields, own) >= 0 {
			return b.lookup(own)
		}
	}
	if b.outer != nil {
		return b.outer.lookup(name)
	}
	return nil, false
}

// knows reports whether this pipeline or an enclosing one surely has the name.
func (b *binder) knows(name string) bool {
	if b == nil {
		return false
	}
	f, ok := b.scope.find(name)
	return (ok && !f.isUnmappedName()) || b.outer.knows(name)
}

// member reads a path inside a computed struct. The paths inside a mapped object
// are fields of their own, so any other name there is a typo.
func (b *binder) member(name string) (plan.Expr, bool) {
	for end := strings.LastIndexByte(name, '.'); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		f, ok := b.scope.find(name[:end])
		if !ok {
			continue
		}
		holdsMembers := slices.Contains([]value.Type{value.Struct, value.Array, value.GeoPoint, value.Dynamic}, f.column.Of)
		if !holdsMembers || f.sealed {
			return nil, false
		}
		return &plan.Member{Value: f.column, Path: name[end+1:], Of: value.Dynamic}, true
	}
	return nil, false
}

func (b *binder) unknownField(ref *syntax.FieldRef) error {
	b.missedName = true
	err := diag.At(ref.Span, diag.UnknownField, "Field [%s] not found.", ref.Name)
	if command, ok := b.scope.removedBy(ref.Name); ok {
		return err.Hint("an earlier %s command removed it", command)
	}
	if ref.Name == splunkTime {
		return err.Hint("write the name of the time field: %s", b.timeFieldName())
	}
	if left, right, ok := strings.Cut(ref.Name, "-"); ok && indexOf(b.scope.fields, left) >= 0 {
		return err.Hint("to subtract, write %s - %s", left, right)
	}
	if b.scope.closedBy != "" && b.mayBeUnmapped(ref.Name) {
		err = err.Hint("an earlier %s command removed it", b.scope.closedBy)
	} else if b.UnmappedFields == unmappedError {
		err = err.Hint("unmapped_fields=error refuses names that are not in the mapping")
	}
	names := b.scope.names()
	// A name may be the tail of a path, or the start of an aggregate as written.
	longer := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.HasSuffix(name, "."+ref.Name) && !strings.HasPrefix(name, ref.Name+"(")
	})
	if len(longer) > 0 {
		return err.Hint(`did you mean "%s"?`, syntax.Quoted(slices.MinFunc(longer, func(a, b string) int { return len(a) - len(b) })))
	} else if closest, ok := diag.Closest(ref.Name, names); ok {
		return err.Hint(`did you mean "%s"?`, syntax.Quoted(closest))
	}
	return err
}

func (b *binding) mayBeUnmapped(name string) bool {
	for _, tables := range b.tables {
		if slices.ContainsFunc(tables, func(table *schema.Table) bool { return b.loads(table, name) }) {
			return true
		}
	}
	return false
}

// column resolves a reference to a column of the current node.
func (b *binder) column(ref *syntax.FieldRef) *plan.Column { return b.compute(ref.Name, b.field(ref)) }

// named resolves a reference to a field that keeps its name. A qualifier that
// was written is dropped.
func (b *binder) named(ref *syntax.FieldRef) field {
	if f, ok := b.scope.find(ref.Name); ok {
		if f.onlyQualified {
			f.name, f.onlyQualified = ref.Name, false
		}
		return f
	}
	return field{name: ref.Name, column: b.column(ref)}
}

// matching resolves a name or a wildcard pattern.
func (b *binder) matching(ref *syntax.FieldRef) []field {
	if !ref.Wildcard {
		return []field{b.named(ref)}
	}
	// Only a pattern with a dot looks inside objects.
	inside := strings.Contains(ref.Name, ".")
	return b.scope.where(func(f field) bool {
		return value.MatchesPattern(ref.Name, f.name) && (!f.hidden || (inside && f.isPath() && !f.dynamic && f.spread == nil && !f.onlyQualified))
	})
}
