package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerExpr(func(b *binder, e *knownField) plan.Expr { return b.afterGroupings(e, e.field.column, e.field.name) })
}

// knownField stands in a tree for a field that a star has found.
type knownField struct {
	syntax.Span
	field field
}

// table is the name that qualifies a field in SQL, where an alias hides the index's name.
func (f field) table() string {
	if len(f.qualifiers) == 0 {
		return ""
	}
	return f.qualifiers[len(f.qualifiers)-1]
}

func (f field) isQualifiedAs(name string) bool {
	table := f.table()
	return table != "" && len(name) == len(table)+1+len(f.name) && within(name, table) && strings.HasSuffix(name, f.name)
}

// foundColumn has the fields of one query that a name fits equally well.
type foundColumn struct {
	owner  *binder
	fields []field
}

// findColumn looks from this query outwards. The name of any table comes before an object of that name,
// and a name that no mapping vouches for comes last.
func (b *binder) findColumn(name string) foundColumn {
	qualified := func(f field) bool { return f.isQualifiedAs(name) }
	bare := func(f field) bool { return f.name == name && !f.onlyQualified }
	for _, unmapped := range []bool{false, true} {
		for _, fits := range []func(field) bool{qualified, bare} {
			for owner := b; owner != nil; owner = owner.outer {
				if fields := owner.scope.where(func(f field) bool { return fits(f) && f.isUnmappedName() == unmapped }); fields != nil {
					return foundColumn{owner, withoutShadowed(fields)}
				}
			}
		}
	}
	return foundColumn{}
}

// withoutShadowed prefers shown fields to hidden ones, and counts a column that is selected twice once.
func withoutShadowed(fields []field) []field {
	if slices.ContainsFunc(fields, func(f field) bool { return !f.hidden }) {
		fields = slices.DeleteFunc(fields, func(f field) bool { return f.hidden })
	}
	return slices.CompactFunc(fields, func(a, b field) bool { return a.column == b.column })
}

// isColumn reports whether e names a column that a table is known to have.
func (b *binder) isColumn(e syntax.Expr) bool {
	f, ok := b.fieldOf(e)
	return ok && !f.isUnmappedName()
}

// fieldOf returns the field that e names, if it is just one.
func (b *binder) fieldOf(e syntax.Expr) (field, bool) {
	switch e := e.(type) {
	case *knownField:
		return e.field, true
	case *syntax.FieldRef:
		if found := b.findColumn(e.Name); len(found.fields) == 1 {
			return found.fields[0], true
		}
	}
	return field{}, false
}

// sqlColumn resolves a name, or fails with what to try.
func (b *binder) sqlColumn(ref *syntax.FieldRef) plan.Expr {
	switch found := b.findColumn(ref.Name); {
	case len(found.fields) > 1:
		b.fail(ambiguous(ref, found.fields))
	case len(found.fields) == 1 && b.nulls[found.fields[0].column]:
	case len(found.fields) == 1:
		return found.owner.afterGroupings(ref, found.fields[0].column, ref.Name)
	default:
		if member := b.sqlMember(ref); member != nil {
			return member
		}
		if b.UnmappedFields != unmappedNull {
			b.fail(b.unknownField(ref))
		}
		b.namesTakenAsNull++
	}
	return plan.Constant(value.Null)
}

func ambiguous(ref *syntax.FieldRef, fields []field) error {
	err := diag.At(ref.Span, diag.Semantic, "the column %s is ambiguous", ref.Name)
	if first, second := fields[0].table(), fields[1].table(); first != second && first != "" && second != "" {
		return err.Hint("write %s.%s or %s.%[2]s", syntax.Quoted(first), syntax.Quoted(ref.Name), syntax.Quoted(second))
	}
	return err.Hint("give the columns of that name different aliases")
}

// sqlMember reads a path inside a computed object, or is nil.
func (b *binder) sqlMember(ref *syntax.FieldRef) plan.Expr {
	for parent := range parentsOf(ref.Name) {
		object := &syntax.FieldRef{Span: ref.Span, Name: parent}
		if f, ok := b.fieldOf(object); ok {
			if f.sealed || !slices.Contains([]value.Type{value.Struct, value.Array, value.GeoPoint, value.Dynamic}, f.column.Of) {
				return nil
			}
			return &plan.Member{Value: b.sqlColumn(object), Path: ref.Name[len(parent)+1:], Of: value.Dynamic}
		}
	}
	return nil
}

// pathsInside returns the hidden fields under an object of this query.
func (b *binder) pathsInside(object field) []field {
	if of := object.column.Of; of != value.Struct && of != value.Array && of != value.Dynamic {
		return nil
	}
	return b.scope.where(func(f field) bool { return f.isUnder(object.name) && f.table() == object.table() })
}

// membersOfObject returns the mapped fields directly inside the object of `name.*`.
func (b *binder) membersOfObject(star *syntax.Star) (members []field) {
	if object, ok := b.fieldOf(&syntax.FieldRef{Name: star.Of}); ok {
		members = slices.DeleteFunc(b.pathsInside(object), func(f field) bool { return f.dynamic || !f.isMemberOf(object) })
	}
	if len(members) == 0 {
		b.failAt(star, diag.UnknownField, "%s is neither a table of this query nor an object with mapped fields", star.Of)
	}
	return members
}

// isMemberOf is for a field that lies inside the object, and is true if no other lies between them.
func (f field) isMemberOf(object field) bool {
	return !strings.Contains(f.name[len(object.name)+1:], ".")
}
