package property

import (
	"fmt"
	"slices"
)

func init() {
	registerStep(3, joinStep)
	registerStep(1, lookupStep)
	registerStep(1, appendStep)
	registerStep(2, subqueryStep)
}

// sameKind picks a column of the query, and a stored field that it can equal.
func (q *query) sameKind() (ours, theirs column) {
	ours, _ = q.column()
	for _, i := range q.Perm(len(fields)) {
		if theirs = fields[i].column; theirs.kind == ours.kind {
			break
		}
	}
	return ours, theirs
}

// subsearch reads a few rows with a key and one more column, under new names.
func (q *query) subsearch(key column) (text string, renamed, other column) {
	stored := fields[q.IntN(len(fields))].column
	inner := &query{Rand: q.Rand, source: q.source, columns: []column{key, stored}}
	renamed, other = key, stored
	renamed.name, other.name = q.newName(), q.newName()
	text = fmt.Sprintf("source=%s | where id < %d and %s | eval %s = %s, %s = %s | fields %[4]s, %[6]s",
		q.source, 4+q.IntN(12), q.oneOf("true", inner.condition(0)), renamed.name, key.name, other.name, stored.name)
	return text, renamed, other
}

func joinStep(q *query) string {
	ours, theirs := q.sameKind()
	right, key, other := q.subsearch(theirs)
	both := &query{Rand: q.Rand, source: q.source, columns: append(slices.Clone(q.columns), key, other)}
	equality := ours.name + " = " + key.name
	on := q.oneOf(equality, equality, equality, equality+" and "+both.condition(0), "("+equality+" and "+both.condition(0)+") or "+key.name+" = "+ours.name)
	kind := q.oneOf("inner", "inner", "left", "semi", "anti")
	if kind == "inner" || kind == "left" {
		q.columns = both.columns
	}
	command := fmt.Sprintf("%s join %s on %s [%s]", kind, q.oneOf("", "", "max=1"), on, right)
	if q.IntN(3) == 0 {
		command += " | " + statsStep(q)
	}
	return command
}

func lookupStep(q *query) string {
	ours, ok := q.column(whole)
	if !ok {
		return ""
	}
	found := fields[q.IntN(len(fields))].column
	name := found.name
	found.name = q.newName()
	q.columns = append(q.columns, found)
	return fmt.Sprintf("lookup %s id as %s replace %s as %s", "`"+q.source+"`", ours.name, name, found.name)
}

func appendStep(q *query) string {
	if q.IntN(2) == 0 {
		q.sorted = false
		return "appendpipe [where " + q.condition(1) + "]"
	}
	if q.ordered && q.IntN(3) == 0 {
		beside := fields[q.IntN(len(fields))].column
		name := beside.name
		beside.name = q.newName()
		q.columns = append(q.columns, beside)
		return fmt.Sprintf("appendcol [where id < 9 | eval %s = %s | fields %[1]s]", beside.name, name)
	}
	ours, theirs := q.sameKind()
	rows, key, other := q.subsearch(theirs)
	q.columns = append(q.columns, other)
	q.sorted = false
	return fmt.Sprintf("union [%s | rename %s as %s]", rows, key.name, ours.name)
}

func subqueryStep(q *query) string {
	ours, theirs := q.sameKind()
	rows, key, other := q.subsearch(theirs)
	correlated := fmt.Sprintf("%s | where %s = %s", rows, key.name, ours.name)
	switch q.IntN(4) {
	case 0:
		return fmt.Sprintf("where %s %s [%s | fields %s]", ours.name, q.oneOf("in", "not in"), rows, key.name)
	case 1:
		return fmt.Sprintf("where %s [%s]", q.oneOf("exists", "not exists"), correlated)
	case 2:
		return fmt.Sprintf("where %s = [%s | stats max(%s)] or %s", ours.name, rows, key.name, q.condition(0))
	}
	count := column{q.newName(), whole, smallPPL}
	q.columns = append(q.columns, count)
	return fmt.Sprintf("eval %s = [%s | stats count(%s)]", count.name, correlated, other.name)
}
