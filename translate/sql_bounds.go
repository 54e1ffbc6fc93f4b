package translate

import (
	"slices"
	"strings"

	"pplproxy/translate/syntax"
)

// A table's indices are chosen by its time range. So the conditions that may give it one are repeated where the table is named.

// bound is a condition that compares one column with constants.
type bound struct {
	condition *syntax.Call
	column    *syntax.FieldRef
}

func boundsIn(conditions []syntax.Expr) (bounds []bound) {
	varies := func(e syntax.Expr) bool {
		call, isCall := e.(*syntax.Call)
		_, isLiteral := e.(*syntax.Literal)
		return !isLiteral && (!isCall || call.Name == "rand")
	}
	isLimit := func(e syntax.Expr) bool {
		literal, ok := e.(*syntax.Literal)
		return !contains(e, varies) && (!ok || !literal.Value.Kind().IsNumeric())
	}
	for _, condition := range conditions {
		call, ok := condition.(*syntax.Call)
		if !ok || !slices.Contains([]string{"<", "<=", ">", ">=", "between"}, call.Name) {
			continue
		}
		compared := slices.DeleteFunc(slices.Clone(call.Args), isLimit)
		if len(compared) != 1 {
			continue
		}
		if ref, ok := compared[0].(*syntax.FieldRef); ok {
			bounds = append(bounds, bound{call, ref})
		}
	}
	return bounds
}

// on returns the condition for a column of another name.
func (b bound) on(name string) syntax.Expr {
	renamed := *b.condition
	renamed.Args = slices.Clone(renamed.Args)
	renamed.Args[slices.Index(renamed.Args, syntax.Expr(b.column))] = &syntax.FieldRef{Span: b.column.Span, Name: name}
	return &renamed
}

// both takes nil for no condition.
func both(first, second syntax.Expr) syntax.Expr {
	if first == nil {
		return second
	}
	return &syntax.Call{Span: second.Where(), Name: "and", Args: []syntax.Expr{first, second}}
}

// boundsOn joins the conditions that may give a joined table its time range, or is nil. They can be tested
// before any join too: a row that an outer join then pads with nulls fails them again.
func boundsOn(t *syntax.Table, conditions []syntax.Expr) (all syntax.Expr) {
	for _, each := range boundsIn(conditions) {
		if strings.HasPrefix(each.column.Name, t.Name+".") {
			all = both(all, each.condition)
		}
	}
	return all
}

// boundedQuery returns the query of a derived table, with those conditions in its own WHERE. If it isAlone, any name is its own.
func boundedQuery(t *syntax.Table, conditions []syntax.Expr, isAlone bool) *syntax.Select {
	if t.Columns != nil || !keepsEachRow(t.Query) {
		return t.Query
	}
	bounded := *t.Query // a table of WITH may be used again
	for _, each := range boundsIn(conditions) {
		name, isQualified := strings.CutPrefix(each.column.Name, t.Name+".")
		if inner, isColumn := columnShownAs(t.Query, name); isColumn && (isQualified || isAlone) {
			bounded.Condition = both(bounded.Condition, each.on(inner))
		}
	}
	return &bounded
}

// keepsEachRow reports whether each row of a query comes from one row of its FROM, whatever the others are.
func keepsEachRow(s *syntax.Select) bool {
	var shown []syntax.Expr
	for _, written := range s.Items {
		shown = append(shown, written.Value)
	}
	for _, key := range s.OrderBy {
		shown = append(shown, key.Value)
	}
	readsOthers := func(e syntax.Expr) bool { return contains(e, isSQLAggregate) || contains(e, calls("nested")) }
	return s.From != nil && !s.Distinct && s.GroupBy == nil && s.Having == nil && s.Limit == nil &&
		len(windowsIn(shown)) == 0 && !slices.ContainsFunc(shown, readsOthers)
}

// columnShownAs returns what a query calls the column that it shows, unchanged, under a name.
func columnShownAs(s *syntax.Select, name string) (inner string, isColumn bool) {
	unqualified := func(name string) string {
		bare := name
		eachPart(s.From, func(part syntax.Command) {
			if t, ok := part.(*syntax.Table); ok && strings.HasPrefix(name, t.Name+".") {
				bare = name[len(t.Name)+1:]
			}
		})
		return bare
	}
	var found []syntax.Expr
	for _, written := range s.Items {
		switch value := written.Value.(type) {
		case *syntax.Star:
			return name, len(s.Items) == 1 && value.Of == "" && unqualified(name) == name
		case *syntax.FieldRef:
			if written.Alias == "" && unqualified(value.Name) == name {
				found = append(found, value)
			}
		}
		if written.Alias == name {
			found = append(found, written.Value)
		}
	}
	if len(found) != 1 {
		return "", false
	}
	ref, isColumn := found[0].(*syntax.FieldRef)
	if !isColumn {
		return "", false
	}
	return ref.Name, true
}
