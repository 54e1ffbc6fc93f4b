package translate

import (
	"slices"

	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindLookup)
	registerResolver(resolveLookup)
}

func resolveLookup(r *resolution, l *syntax.Lookup, after need) need {
	var theirs need
	if len(l.Outputs) == 0 {
		theirs = after
	}
	for _, output := range l.Outputs {
		theirs = theirs.plus(needOf(output.Theirs))
		if l.Append {
			after = after.plus(needOf(output.Ours))
		} else {
			after = after.minus(output.Ours.Name)
		}
	}
	for _, key := range l.Keys {
		theirs, after = theirs.plus(needOf(key.Theirs)), after.plus(needOf(key.Ours))
	}
	r.source(l.Table, theirs)
	return after
}

func bindLookup(b *binder, l *syntax.Lookup) {
	table := b.source(l.Table)
	var equalities []plan.Expr
	for _, key := range l.Keys {
		equalities = append(equalities, b.compare(key.Ours, "=", b.field(key.Ours), table.field(key.Theirs)))
	}
	var brought, filled []field
	for _, output := range l.Outputs {
		brought = append(brought, table.renamed(table.named(output.Theirs), output.Ours.Name)...)
	}
	b.node = &plan.Join{Kind: plan.LeftJoin, Left: b.node, Right: table.node, On: plan.And(equalities...)}
	if len(l.Outputs) == 0 {
		for _, key := range l.Keys {
			table.scope.remove(key.Theirs.Name)
			table.scope.exclude(key.Theirs.Name)
		}
		b.mergeSides(table.scope, true)
		return
	}
	before := b.scope
	brought = slices.DeleteFunc(brought, func(f field) bool {
		ours, exists := before.find(f.name)
		b.scope.remove(f.name)
		if exists && l.Append {
			f.column, f.sealed = b.compute(f.name, firstPresent(ours.column, f.column)), false
			filled = append(filled, f)
		}
		return exists && l.Append
	})
	b.scope.add(slices.Concat(brought, filled)...)
}

// renamed returns f shown under another name, followed by the paths inside it.
func (b *binder) renamed(f field, name string) []field {
	fields := append([]field{f}, b.scope.under(f.name)...)
	for i := range fields {
		fields[i].name, fields[i].hidden = name+fields[i].name[len(f.name):], i > 0
	}
	return fields
}
