package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// typeRule gives the type of a column that is a in some rows and b in others.
type typeRule func(a, b value.Type) (value.Type, bool)

func keepBoth(a, b value.Type) (value.Type, bool) {
	if t, ok := value.Widen(a, b); ok {
		return t, true
	}
	return value.Dynamic, true
}

// unite makes b yield the rows of each part in turn, with fields matched by name.
// The rule applies to shown fields: a conflict in a hidden one is no error.
func (b *binder) unite(at syntax.Expr, parts []*binder, rule typeRule) {
	union := &plan.Union{Arms: make([]plan.Arm, len(parts))}
	var united scope
	add := func(f field, of func(part int) plan.Expr) {
		for i := range parts {
			union.Arms[i].Values = append(union.Arms[i].Values, of(i))
		}
		union.Output, united.fields = append(union.Output, f.column), append(united.fields, f)
	}
	for _, namesakes := range byName(parts) {
		f := b.unitedField(at, namesakes, rule)
		add(f, func(part int) plan.Expr {
			if namesakes[part].column == nil {
				return nullOf(f.column.Of)
			}
			return widened(namesakes[part].column, f.column.Of)
		})
	}
	for _, shown := range []bool{false, true} {
		kind := func(f field) bool { return f.spread != nil && f.spread.shown == shown }
		if slices.ContainsFunc(parts, func(part *binder) bool { return slices.ContainsFunc(part.scope.fields, kind) }) {
			add(spreadField(plan.NewColumn("*", value.Struct), shown), func(part int) plan.Expr { return membersOf(parts[part].scope.where(kind)) })
		}
	}
	for i, part := range parts {
		union.Arms[i].Input = part.node
	}
	b.node, b.scope = union, united
}

// byName lists, for each name, the field of each part. Shown names come first.
func byName(parts []*binder) [][]field {
	var groups [][]field
	position := map[string]int{}
	for _, hidden := range []bool{false, true} {
		for i, part := range parts {
			for _, f := range part.scope.fields {
				if f.hidden != hidden || f.spread != nil {
					continue
				}
				at, ok := position[f.name]
				if !ok {
					at, position[f.name], groups = len(groups), len(groups), append(groups, make([]field, len(parts)))
				}
				if groups[at][i].column == nil {
					groups[at][i] = f
				}
			}
		}
	}
	return groups
}

func (b *binder) unitedField(at syntax.Expr, namesakes []field, rule typeRule) field {
	united, t, unmapped := field{hidden: true, dynamic: true, sealed: true}, value.Undefined, false
	for _, f := range namesakes {
		if f.column == nil {
			continue
		}
		both, _ := keepBoth(t, f.column.Of)
		switch {
		case f.isUnmappedName():
			both, unmapped = t, true
		case !f.hidden && !united.hidden:
			var ok bool
			if both, ok = rule(t, f.column.Of); !ok {
				b.fail(diag.At(at.Where(), diag.Type, "Unable to process column '%s' due to incompatible types: %s and %s", f.name, t, f.column.Of).
					Hint("cast or rename one of them, or use union, which converts"))
			}
		}
		t, united.name = both, f.name
		united.hidden, united.dynamic, united.sealed = united.hidden && f.hidden, united.dynamic && f.dynamic, united.sealed && f.sealed
	}
	// JSON has no dates or addresses, so beside them an unmapped name takes their type.
	if unmapped && !t.IsTemporal() && t != value.IP {
		t = value.Dynamic
	}
	united.column = plan.NewColumn(united.name, t)
	return united
}

// sameKind widens, but as the plugin does it refuses to mix whole numbers with fractions.
func sameKind(a, b value.Type) (value.Type, bool) {
	t, ok := value.Widen(a, b)
	return t, ok && (!a.IsNumeric() || !b.IsNumeric() || a.IsInteger() == b.IsInteger())
}

func orText(a, b value.Type) (value.Type, bool) {
	if t, ok := value.Widen(a, b); ok {
		return t, true
	}
	return value.String, true
}
