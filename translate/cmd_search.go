package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindSearch)
	register(func(b *binder, s *syntax.PipedSearch) { b.filterByTerms(s.Terms, s.Condition) })
	registerResolver(func(r *resolution, s *syntax.Search, after need) need { return r.source(s.Source, r.through(s, after)) })
}

func bindSearch(b *binder, s *syntax.Search) {
	from := b.source(s.Source)
	b.node, b.scope = from.node, from.scope
	b.filterByTerms(s.Terms, s.Condition)
}

func (b *binder) filterByTerms(terms []syntax.Expr, withSubquery syntax.Expr) {
	var conditions []plan.Expr
	for _, term := range terms {
		if !b.stopped() {
			conditions = append(conditions, b.searchCondition(term, false))
		}
	}
	if withSubquery != nil {
		conditions = append(conditions, b.condition(withSubquery))
	}
	if len(conditions) > 0 {
		b.filter(plan.And(conditions...))
	}
}

// searchCondition is never null where that would show, which is under a NOT: there
// a document without the field matches.
func (b *binder) searchCondition(e syntax.Expr, underNot bool) plan.Expr {
	if call, ok := e.(*syntax.Call); ok {
		args := make([]plan.Expr, len(call.Args))
		for i, arg := range call.Args {
			args[i] = b.searchCondition(arg, underNot || call.Name == "not")
		}
		return plan.Predicate(call.Name, args...)
	}
	condition := b.searchTerm(e.(*syntax.SearchTerm), underNot)
	if match, ok := condition.(*plan.Column); ok && underNot && !holdsOnlyDocuments(b.node) {
		return plan.Predicate("and", plan.Predicate("isnotnull", match), match)
	}
	return condition
}

// holdsOnlyDocuments is false where a row may lack its document, as after an outer join.
func holdsOnlyDocuments(n plan.Node) bool {
	switch plan.LeafOf(n).(type) {
	case *plan.Scan, *plan.Union:
		return true
	}
	return false
}

func (b *binder) searchTerm(term *syntax.SearchTerm, underNot bool) plan.Expr {
	b.refuseMistakenTerm(term)
	if term.Field == nil {
		return b.matches(term, "a search term", nil, func(*schema.Table, []string) dsl.Object { return anyFieldQuery(term.Values[0]) })
	}
	field, known := b.searchedField(term.Field)
	var condition plan.Expr
	isBound := term.Operator == "earliest" || term.Operator == "latest"
	if known && !isBound {
		condition = b.timeTerm(field, term)
	}
	switch {
	case condition != nil:
	case isBound:
		operator, bound := b.timeBound(term)
		if !known {
			return boolConstant(false)
		}
		condition = b.compare(term, operator, field.column, bound)
	case !known:
		return boolConstant(false)
	case b.isSearchable(field):
		return b.matches(term, "a search term", []plan.Expr{field.column}, func(table *schema.Table, paths []string) dsl.Object {
			return fieldQuery(table, paths[0], term, b.clusterZone())
		})
	default:
		condition = b.searchComparison(field.column, term)
	}
	if _, isMatch := condition.(*plan.Column); underNot && !isMatch {
		return plan.Predicate("and", plan.Predicate("isnotnull", field.column), condition)
	}
	return condition
}

// searchedField warns of a name that no index has. One that cannot be meant as a field of the index is an error.
func (b *binder) searchedField(ref *syntax.FieldRef) (field, bool) {
	if f, ok := b.scope.find(ref.Name); ok {
		return f, true
	}
	if member, ok := b.member(ref.Name); ok {
		return field{name: ref.Name, column: b.compute(ref.Name, member)}, true
	}
	if _, removed := b.scope.removedBy(ref.Name); removed || b.scope.closedBy != "" || ref.Name == splunkTime {
		b.fail(b.unknownField(ref))
	}
	b.missedName = true
	b.warn("no index has the field [%s], so the search term on it matches nothing", ref.Name)
	return field{}, false
}

// refuseMistakenTerm refuses the mistakes that only the mapping tells from a search.
func (b *binder) refuseMistakenTerm(term *syntax.SearchTerm) {
	isMapped := func(name string) bool {
		f, ok := b.scope.find(name)
		return ok && !f.isUnmappedName()
	}
	switch {
	case term.Compared != "" && isMapped(term.Compared):
		b.fail(diag.At(term.Span, diag.Syntax, "%s is a field, but would be searched for as a word", term.Compared).
			Hint("write %s=VALUE, or the condition after | where; to search for the text, put it in quotes", term.Compared))
	case term.Field != nil && (term.Field.Name == "source" || term.Field.Name == "index") && !isMapped(term.Field.Name):
		b.fail(diag.At(term.Span, diag.Syntax, "the query has a second %s=, and no index has a field of that name", term.Field.Name).
			Hint("list indices with commas, as in source=a,b, and send one query at a time"))
	}
}

// isSearchable is false for what the cluster cannot answer: a field that is not indexed.
func (b *binder) isSearchable(f field) bool {
	if f.isUnmappedName() {
		return false
	}
	return hasHits(b.node, f.column)
}

func (b *binder) searchComparison(field plan.Expr, term *syntax.SearchTerm) plan.Expr {
	isEquality := term.Operator == "=" || term.Operator == "!="
	var condition plan.Expr
	for _, text := range term.Values {
		var one plan.Expr
		switch v := parseSearchValue(text); {
		case !isEquality:
			one = b.compare(term, term.Operator, field, searchBound(field, text))
		case v.hasWildcard():
			one = b.call(term, "like", b.asSearchedText(field), textConstant(wildcardsToLike.Replace(text)))
		default:
			one = b.compare(term, "=", field, textConstant(string(v)))
		}
		if condition != nil {
			one = plan.Predicate("or", condition, one)
		}
		condition = one
	}
	if term.Operator == "!=" {
		return plan.Predicate("not", condition)
	}
	return condition
}

// searchBound is a number where it is written as one, so that text which a command has extracted compares as it does in where.
func searchBound(field plan.Expr, text string) plan.Expr {
	if number, ok := value.ParseNumber(text); ok && (field.Type() == value.String || field.Type() == value.Dynamic) {
		return plan.Constant(number)
	}
	return textConstant(text)
}

// asSearchedText lets a wildcard match a computed number, as in status=5*.
func (b *binder) asSearchedText(field plan.Expr) plan.Expr {
	if field.Type() == value.Dynamic {
		return field
	}
	return b.convert(field, value.String)
}
