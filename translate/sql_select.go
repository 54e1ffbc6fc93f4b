package translate

import (
	"cmp"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// A SELECT is bound clause by clause, to the nodes that PPL's commands make: where, stats, streamstats, sort, head and eval.

func init() { register((*binder).selectRows) }

// selection is what the clauses of one SELECT share. Its scope stays that of FROM until the end.
type selection struct {
	// settled has the columns that hold parts of expressions: items, group keys, aggregates and windows.
	settled map[syntax.Expr]*plan.Column
	// aliased has the item that a name or an ordinal stands for.
	aliased map[syntax.Expr]syntax.Expr
	// groupings are those of GROUP BY and DISTINCT so far.
	groupings []grouping
	// nestedObjects has, for a field of nested objects, the column with one of them in each row.
	nestedObjects map[*plan.Column]*plan.Column
	// expandsNested is set while an item is bound whose nested() gives a row for each object.
	expandsNested bool
	highlights    highlights
}

// item is one column of a SELECT. Its field has all but the column.
type item struct {
	value syntax.Expr
	field field
}

// heading is how a result of SQL names a column.
type heading struct{ name, alias string }

func (b *binder) selectRows(s *syntax.Select) {
	b.settled = map[syntax.Expr]*plan.Column{}
	b.aliased = map[syntax.Expr]syntax.Expr{}
	b.nestedObjects = map[*plan.Column]*plan.Column{}
	if b.readRows(s.From, s.Condition); b.stopped() {
		return
	}
	items, keys := b.itemsAndKeys(s)
	b.noteAliases(s, items)
	b.noteHighlights(items)
	var order []syntax.Expr
	for _, key := range s.OrderBy {
		order = append(order, key.Value)
	}
	shown := slices.Concat(valuesOf(items), order)
	grouped := b.groupIfAsked(keys, append([]syntax.Expr{s.Having}, shown...))
	if s.Having != nil {
		b.filter(b.condition(s.Having))
	}
	b.settleWindows(shown)
	if s.Distinct {
		b.distinct(valuesOf(items), order)
	}
	if len(order) > 0 {
		b.sortBy(b.orderKeys(s.OrderBy)...)
	} else if len(b.groupings) == 0 {
		b.rankIfScored(s.Condition)
	}
	for _, it := range items {
		if contains(it.value, calls("nested")) { // its rows count towards the limit
			b.itemColumn(it.value)
		}
	}
	if s.Limit != nil {
		b.node = &plan.Limit{Input: b.node, Count: *s.Limit, Offset: s.Offset}
	}
	b.show(items, !grouped && !s.Distinct && slices.ContainsFunc(s.Items, isStar))
}

// subselect binds a query that gives rows to this one, and so cannot read its columns.
func (b *binder) subselect(s *syntax.Select) *binder {
	sub := b.empty()
	sub.selectRows(s)
	return sub
}

func isStar(written syntax.SelectItem) bool {
	_, ok := written.Value.(*syntax.Star)
	return ok
}

func valuesOf(items []item) []syntax.Expr {
	values := make([]syntax.Expr, len(items))
	for i, it := range items {
		values[i] = it.value
	}
	return values
}

// itemsAndKeys spells out the stars of the select list, and the aliases and ordinals of GROUP BY.
func (b *binder) itemsAndKeys(s *syntax.Select) (items []item, keys []syntax.Expr) {
	_, joins := s.From.(*syntax.Joined)
	for _, written := range s.Items {
		if !b.stopped() {
			items = append(items, b.itemsOf(written, joins)...)
		}
	}
	for _, key := range s.GroupBy {
		if named := b.itemNamed(key, items); named != nil && (!contains(named, isSQLAggregate) || !b.isColumn(key)) {
			key = named
		}
		keys = append(keys, key)
	}
	// As in the plugin, a lone * shows just the keys.
	if len(keys) > 0 && len(s.Items) == 1 && isStar(s.Items[0]) && len(keys) < len(items) {
		all := items
		items = nil
		for _, key := range keys {
			i := slices.IndexFunc(all, func(it item) bool { return b.same(it.value, key) })
			if i < 0 {
				return all, keys
			}
			items = append(items, all[i])
		}
	}
	return items, keys
}

// itemsOf names columns as the plugin does: as typed, but a plain column without its qualifier unless tables are joined.
func (b *binder) itemsOf(written syntax.SelectItem, joins bool) []item {
	if star, ok := written.Value.(*syntax.Star); ok {
		return b.starItems(star, joins)
	} else if star := nestedStar(written.Value); star != nil {
		return b.nestedItems(star)
	}
	name, title := written.Text, written.Text
	if ref, ok := written.Value.(*syntax.FieldRef); ok {
		name, title = ref.Name, ref.Name
		if found := b.findColumn(ref.Name); len(found.fields) > 0 {
			name = found.fields[0].name
		}
		if !joins {
			title = name
		}
	}
	return []item{{written.Value, field{name: cmp.Or(written.Alias, name), heading: &heading{title, written.Alias}}}}
}

func (b *binder) starItems(star *syntax.Star, joins bool) (items []item) {
	fields := b.scope.where(func(f field) bool {
		return !f.hidden && ((star.Of == "" && !f.onlyQualified) || (star.Of != "" && f.table() == star.Of))
	})
	if len(fields) == 0 && star.Of != "" {
		fields = b.membersOfObject(star)
	}
	if len(fields) == 0 && len(b.scope.fields) == 0 {
		b.failAt(star, diag.Semantic, "* needs a table after FROM")
	}
	for _, f := range fields {
		shown := field{name: f.name, heading: cmp.Or(f.heading, &heading{name: f.name})}
		if joins && f.table() != "" {
			shown.heading = &heading{name: f.table() + "." + f.name}
		}
		items = append(items, item{&knownField{star.Span, f}, shown})
	}
	return items
}

// itemNamed returns the item that an ordinal or an alias stands for, or nil.
func (b *binder) itemNamed(e syntax.Expr, items []item) syntax.Expr {
	switch e := e.(type) {
	case *syntax.Ordinal:
		if e.Number >= 1 && e.Number <= len(items) {
			return items[e.Number-1].value
		}
		b.failAt(e, diag.Semantic, "there is no column %d: the query selects %d", e.Number, len(items))
		return &syntax.Literal{}
	case *syntax.FieldRef:
		for _, it := range items {
			if it.field.heading.alias == e.Name {
				return it.value
			}
		}
	}
	return nil
}

// noteAliases finds the names that stand for items. An alias comes before a column of its name in HAVING and as a whole key
// of ORDER BY. Elsewhere in those keys and in windows it comes after, and in an aggregate it does not count.
func (b *binder) noteAliases(s *syntax.Select, items []item) {
	note := func(e syntax.Expr, aliasFirst bool) {
		walk(e, func(e syntax.Expr) bool {
			if named := b.itemNamed(e, items); named != nil && (aliasFirst || !b.isColumn(e)) {
				b.aliased[e] = named
			}
			return !isSQLAggregate(e) && !b.stopped()
		})
	}
	note(s.Having, true)
	for _, key := range s.OrderBy {
		note(key.Value, len(syntax.Operands(key.Value)) == 0)
		// A name that two tables have is that of the selected column.
		if ref, ok := key.Value.(*syntax.FieldRef); ok && b.aliased[ref] == nil && len(b.findColumn(ref.Name).fields) > 1 {
			named := slices.DeleteFunc(slices.Clone(items), func(it item) bool { return it.field.name != ref.Name })
			if len(named) == 1 {
				b.aliased[ref] = named[0].value
			}
		}
	}
	for _, window := range windowsIn(valuesOf(items)) {
		for _, key := range window.Over.Keys() {
			note(key, false)
		}
	}
}

// itemColumn computes an item, once.
func (b *binder) itemColumn(value syntax.Expr) *plan.Column {
	if column := b.settled[value]; column != nil {
		return b.afterGroupings(value, column, "this")
	}
	if known, ok := value.(*knownField); ok {
		return b.afterGroupings(value, known.field.column, known.field.name)
	}
	b.expandsNested = len(b.groupings) == 0
	column := b.hold("value", b.itemValue(value))
	b.expandsNested = false
	b.settled[value] = column
	return column
}

// itemValue binds what is shown or grouped by. There the plugin's REGEXP is 1 or 0.
func (b *binder) itemValue(e syntax.Expr) plan.Expr {
	if call, ok := e.(*syntax.Call); ok && call.Name == "regexp" {
		return b.asNumber(e, b.expr(e))
	}
	return b.expr(e)
}

func (b *binder) orderKeys(keys []syntax.OrderKey) (bound []plan.SortKey) {
	for _, key := range keys {
		column := b.hold("key", b.expr(key.Value))
		if key.NullsFirst == key.Descending {
			bound = append(bound, plan.SortKey{Value: plan.Predicate("isnull", column), Descending: key.NullsFirst})
		}
		bound = append(bound, plan.SortKey{Value: column, Descending: key.Descending})
	}
	return bound
}

// show makes the items the scope. An outer query may still name the paths inside them,
// and after a star over whole rows whatever else the tables offer.
func (b *binder) show(items []item, keepsHidden bool) {
	var shown, hidden []field
	for _, it := range items {
		if b.stopped() {
			return
		}
		it.field.column = b.itemColumn(it.value)
		if source, ok := b.fieldOf(it.value); ok && source.column == it.field.column {
			it.field.sealed, it.field.dynamic = source.sealed, source.dynamic
			if _, ofStar := it.value.(*knownField); !ofStar || !keepsHidden {
				for _, member := range b.pathsInside(source) {
					member.name = it.field.name + member.name[len(source.name):]
					hidden = append(hidden, member)
				}
			}
		}
		shown = append(shown, it.field)
	}
	if keepsHidden {
		hidden = append(hidden, b.scope.where(func(f field) bool { return f.hidden && f.spread == nil })...)
	}
	b.scope = scope{fields: append(shown, hidden...)}
	b.selection = selection{}
}

// walk visits e, which may be nil, and the operands of each part for which visit is true.
func walk(e syntax.Expr, visit func(syntax.Expr) bool) {
	if e != nil && visit(e) {
		for _, operand := range syntax.Operands(e) {
			walk(operand, visit)
		}
	}
}

func contains(e syntax.Expr, test func(syntax.Expr) bool) (found bool) {
	walk(e, func(e syntax.Expr) bool {
		found = found || test(e)
		return !found
	})
	return found
}

// calls returns the test for a call of a function.
func calls(name string) func(syntax.Expr) bool {
	return func(e syntax.Expr) bool {
		call, ok := e.(*syntax.Call)
		return ok && call.Name == name
	}
}
