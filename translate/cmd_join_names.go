package translate

import (
	"cmp"
	"slices"
	"strconv"

	"pplproxy/plan"
)

// These name the fields of a join, whose node is in place and whose left side is
// in scope. Whether a side brings a dynamic name shows only row by row, so where
// both may, the side that the rule prefers wins if it has a value.

// keepBothSides renames the right fields whose names the left has too.
func (b *binder) keepBothSides(right scope, alias string) {
	left := b.scope
	var clashing []string
	for _, f := range right.fields {
		if i := indexOf(left.fields, f.name); f.spread == nil && i >= 0 && clashes(left.fields[i], f) {
			clashing = append(clashing, f.name)
		}
	}
	for _, f := range right.fields {
		if f.spread != nil {
			continue
		}
		if slices.ContainsFunc(clashing, func(name string) bool { return f.name == name || f.isUnder(name) }) {
			b.shareDynamic(left, f, false)
			f.original, f.name = cmp.Or(f.original, f.name), b.unusedName(alias+"."+f.name)
		}
		b.scope.add(f)
	}
	b.joinSpreads(left.spreads(), right.spreads(), alias+".")
}

// clashes reports whether theirs must give way to ours of the same name.
func clashes(ours, theirs field) bool { return !ours.isUnmappedName() || theirs.dynamic }

func (b *binder) unusedName(name string) string {
	unused := name
	for n := 0; indexOf(b.scope.visible(), unused) >= 0; n++ {
		unused = name + strconv.Itoa(n)
	}
	return unused
}

// mergeSides keeps one field of each name: the right's if overwrite is set.
func (b *binder) mergeSides(right scope, overwrite bool) {
	left := b.scope
	var brought []field
	for _, f := range right.fields {
		i := indexOf(left.fields, f.name)
		switch {
		case f.spread != nil:
		case i < 0:
			brought = append(brought, f)
		case b.shareDynamic(left, f, overwrite):
			brought = append(brought, qualifiedOnly(f))
		case left.fields[i].isUnmappedName() || (overwrite && !f.hidden):
			b.scope.remove(f.name)
			brought = append(brought, f)
		case slices.ContainsFunc(brought, func(parent field) bool { return f.isUnder(parent.name) }):
			brought = append(brought, f)
		default:
			brought = append(brought, qualifiedOnly(f))
		}
	}
	b.scope.add(brought...)
	if overwrite {
		b.joinSpreads(right.spreads(), left.spreads(), "")
	} else {
		b.joinSpreads(left.spreads(), right.spreads(), "")
	}
}

// qualifiedOnly hides a field so that only qualifier.name finds it.
func qualifiedOnly(f field) field {
	f.original, f.hidden, f.onlyQualified = cmp.Or(f.original, f.name), true, true
	f.name = "." + f.original
	return f
}

// shareDynamic handles a dynamic name of which at least one side is only an unmapped name:
// the bare name reads whichever side has a value. It reports whether that applied.
func (b *binder) shareDynamic(left scope, theirs field, theirsFirst bool) bool {
	i := indexOf(left.fields, theirs.name)
	if i < 0 {
		return false
	}
	ours := left.fields[i]
	if !ours.dynamic || !theirs.dynamic || (!ours.hidden && !theirs.hidden) {
		return false
	}
	either := firstPresent(ours.column, theirs.column)
	if theirsFirst {
		either = firstPresent(theirs.column, ours.column)
	}
	shared := field{name: ours.name, column: b.compute(ours.name, either), hidden: ours.hidden && theirs.hidden, dynamic: true}
	b.scope.fields = slices.Clone(b.scope.fields)
	b.scope.fields[indexOf(b.scope.fields, ours.name)] = shared
	b.scope.add(qualifiedOnly(ours))
	return true
}

// joinSpreads merges the spreads of both sides, of which winners has the first say.
func (b *binder) joinSpreads(winners, losers []field, clashPrefix string) {
	if len(losers) == 0 && len(b.scope.spreads()) == len(winners) {
		return
	}
	b.scope.fields = b.scope.where(func(f field) bool { return f.spread == nil })
	merge := func(winners, losers []field, shown bool) {
		if len(winners)+len(losers) > 0 {
			both := &plan.Members{From: []plan.Expr{membersOf(winners), membersOf(losers)}, ClashPrefix: clashPrefix}
			b.scope.add(spreadField(b.compute("*", both), shown))
		}
	}
	unshown := func(f field) bool { return !f.spread.shown }
	if slices.ContainsFunc(slices.Concat(winners, losers), unshown) {
		merge(winners, losers, false)
	}
	merge(slices.DeleteFunc(winners, unshown), slices.DeleteFunc(losers, unshown), true)
}

// unqualify frees a qualifier for the next join to use.
func (s *scope) unqualify(qualifier string) {
	s.fields = slices.Clone(s.fields)
	for i, f := range s.fields {
		s.fields[i].qualifiers = slices.DeleteFunc(slices.Clone(f.qualifiers), func(q string) bool { return q == qualifier })
	}
}
