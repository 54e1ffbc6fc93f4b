package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// readRows binds FROM and WHERE.
func (b *binder) readRows(from syntax.Command, condition syntax.Expr) {
	if t, ok := from.(*syntax.Table); ok && t.Source != nil && !b.isInsideRow(t) {
		b.readIndices(t, condition)
		return
	}
	var rows *binder
	if t, ok := from.(*syntax.Table); ok && t.Query != nil {
		rows = b.derived(t, boundedQuery(t, conjunctsOf(condition), b.outer == nil))
	} else {
		rows = b.rowsOf(from, conjunctsOf(condition))
	}
	b.node, b.scope = rows.node, rows.scope
	if condition != nil && !b.stopped() {
		b.filter(b.condition(condition))
	}
}

// readIndices binds a table and a condition as PPL's source and where, which find the indices that a time range reaches.
func (b *binder) readIndices(t *syntax.Table, condition syntax.Expr) {
	commands := []syntax.Command{&syntax.Search{Span: t.Span, Source: t.Source}}
	if condition != nil {
		commands = append(commands, &syntax.Filter{Span: condition.Where(), Condition: condition})
	}
	b.pipeline(&syntax.Pipeline{Span: t.Span, Commands: commands})
}

// rowsOf binds a part of FROM. Every row of it that reaches the result meets the later conditions.
func (b *binder) rowsOf(from syntax.Command, later []syntax.Expr) *binder {
	if b.stopped() {
		return b.empty()
	}
	switch from := from.(type) {
	case *syntax.Table:
		return b.table(from, later)
	case *syntax.Joined:
		return b.joined(from, later)
	case *syntax.Combined:
		return b.combined(from)
	case *syntax.Select:
		return b.subselect(from)
	}
	return b.oneRow()
}

func (b *binder) oneRow() *binder {
	rows := b.empty()
	rows.node = &plan.Values{Rows: []value.Row{{}}}
	return rows
}

func (b *binder) table(t *syntax.Table, later []syntax.Expr) *binder {
	switch {
	case b.isInsideRow(t):
		rows := b.oneRow()
		rows.joinObjects(t, false)
		return rows
	case t.Source != nil:
		rows := b.empty()
		rows.readIndices(t, boundsOn(t, later))
		return rows
	}
	return b.derived(t, boundedQuery(t, later, false))
}

// derived binds a query as a table.
func (b *binder) derived(t *syntax.Table, query *syntax.Select) *binder {
	if b.stopped() {
		return b.empty()
	}
	rows := b.subselect(query)
	if count := len(rows.scope.visible()); t.Columns != nil && len(t.Columns) != count {
		b.failAt(t, diag.Semantic, "%s has %d columns, and names for %d", t.Name, count, len(t.Columns))
	}
	for i := range rows.scope.fields {
		f := &rows.scope.fields[i]
		f.qualifiers, f.heading = []string{t.Name}, nil
		if i < len(t.Columns) {
			f.name = t.Columns[i]
		}
	}
	return rows
}

func conjunctsOf(condition syntax.Expr) (conjuncts []syntax.Expr) {
	walk(condition, func(e syntax.Expr) bool {
		call, ok := e.(*syntax.Call)
		if ok && call.Name == "and" {
			return true
		}
		conjuncts = append(conjuncts, e)
		return false
	})
	return conjuncts
}

// joined binds a join. None of the settings that cut or forbid PPL's joins applies.
func (b *binder) joined(j *syntax.Joined, later []syntax.Expr) *binder {
	kind := plan.JoinKind(j.Kind)
	conditionsFor := func(isKept bool) []syntax.Expr {
		if isKept {
			return later
		}
		return slices.Concat(later, conjunctsOf(j.On))
	}
	rows := b.rowsOf(j.Left, conditionsFor(kind.KeepsLeft()))
	if t, ok := j.Right.(*syntax.Table); ok && rows.isInsideRow(t) {
		if j.On != nil || j.Using != nil || j.Natural || kind.KeepsRight() {
			b.failAt(j, diag.Unsupported, "the nested objects of %s can be joined only with a comma, or LEFT JOIN without ON", t.Source.Indices[0])
		}
		rows.joinObjects(t, kind.KeepsLeft())
		return rows
	}
	right := b.rowsOf(j.Right, conditionsFor(kind.KeepsRight()))
	if b.stopped() {
		return rows
	}
	rows.refuseSameTableName(j, right)
	left := *rows
	rows.node = &plan.Join{Kind: kind, Left: left.node, Right: right.node}
	rows.scope = scope{fields: slices.Concat(left.scope.fields, right.scope.fields)}
	if j.On == nil {
		rows.joinUsing(j, &left, right)
		return rows
	}
	on := rows.condition(j.On) // may replace the join, to read more of its sides
	join := *rows.node.(*plan.Join)
	join.On = on
	rows.node = &join
	return rows
}

func (b *binder) refuseSameTableName(j *syntax.Joined, right *binder) {
	taken := map[string]bool{}
	for _, f := range b.scope.fields {
		taken[f.table()] = f.table() != ""
	}
	if i := slices.IndexFunc(right.scope.fields, func(f field) bool { return taken[f.table()] }); i >= 0 {
		b.fail(diag.At(j.Right.Where(), diag.Semantic, "two tables are called %s", right.scope.fields[i].table()).Hint("give each an alias"))
	}
}

// joinUsing matches the columns of USING or of a natural join, if any. Each pair becomes one column, before the others.
func (b *binder) joinUsing(j *syntax.Joined, left, right *binder) {
	keys := j.Using
	if j.Natural {
		for _, f := range left.scope.visible() {
			if !f.onlyQualified && indexOf(right.scope.visible(), f.name) >= 0 {
				keys = append(keys, &syntax.FieldRef{Span: j.Span, Name: f.name})
			}
		}
	}
	join := b.node.(*plan.Join)
	var equalities []plan.Expr
	var merged []field
	for _, key := range keys {
		ours, theirs := left.field(key), right.field(key)
		equalities = append(equalities, b.call(key, "=", ours, theirs))
		switch join.Kind {
		case plan.RightJoin:
			ours = theirs
		case plan.FullJoin:
			ours = firstPresent(ours, theirs)
		}
		merged = append(merged, field{name: key.Name, column: b.hold(key.Name, ours)})
	}
	join.On = plan.And(equalities...)
	for i, f := range b.scope.fields {
		b.scope.fields[i].onlyQualified = f.onlyQualified || indexOf(merged, f.name) >= 0
	}
	b.scope.fields = append(merged, b.scope.fields...)
}
