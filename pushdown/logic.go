package pushdown

import (
	"encoding/json"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { registerTranslator(translator{priority: 0, translate: matchByIndex}) }

// matchByIndex answers a condition from the inverted index. A condition may be
// null, so "is false" is not the complement of "is true": negations are carried
// down to the comparisons, which know when they are null.
func matchByIndex(p *Planner, s *Search, condition plan.Expr) (match, bool) {
	condition, negated := s.stripNegations(condition)
	switch e := condition.(type) {
	case *plan.Literal:
		if e.Value.Kind() == value.Boolean && e.Value.IsTrue() != negated {
			return match{query: dsl.MatchAll(), exact: true}, true
		}
		return match{query: dsl.MatchNone(), exact: true}, e.Value.IsNull() || e.Value.Kind() == value.Boolean
	case *plan.Column:
		query, ok := relevanceQuery(s.Cells[e])
		if ok && negated {
			query = dsl.Not(query)
		}
		return match{query: query, exact: true}, ok
	case *plan.Case:
		if inner, ok := plan.AsNotTrue(e); ok && !negated {
			m, ok := p.match(s, inner)
			m.query = dsl.Not(m.query)
			return m, ok && m.exact
		}
	case *plan.Call:
		if e.Fn.Name == "and" || e.Fn.Name == "or" {
			return p.matchJunction(s, e, negated)
		}
		return p.matchTest(s, e, negated)
	}
	return match{}, false
}

// stripNegations removes not(x) and, around a condition, x = true and x = false.
func (s *Search) stripNegations(e plan.Expr) (_ plan.Expr, negated bool) {
	for {
		if args, ok := plan.AsCall(e, "not"); ok && args[0].Type() == value.Boolean {
			e, negated = args[0], !negated
			continue
		}
		args, ok := plan.AsCall(e, "=")
		if !ok {
			return e, negated
		}
		literal, _ := args[1].(*plan.Literal)
		if literal == nil || literal.Value.Kind() != value.Boolean || !s.isCondition(args[0]) {
			return e, negated
		}
		e, negated = args[0], negated == literal.Value.IsTrue()
	}
}

// isCondition is true for what is one Boolean or null, and never an array of them.
func (s *Search) isCondition(e plan.Expr) bool {
	if call, ok := e.(*plan.Call); ok {
		name := call.Fn.Name
		return name == "and" || name == "or" || name == "not" || tests[name] != nil
	}
	column, _ := e.(*plan.Column)
	return s.Cells[column].Kind == schema.Match
}

func (p *Planner) matchJunction(s *Search, junction *plan.Call, negated bool) (match, bool) {
	needsAll := (junction.Fn.Name == "and") != negated
	parts := operandsOf(junction, junction.Fn.Name, nil)
	if junction.Fn.Name == "or" {
		parts = s.mergeEqualities(parts)
	}
	all := match{exact: true}
	var queries []dsl.Object
	for _, part := range parts {
		if negated {
			part = plan.Predicate("not", part)
		}
		m, ok := p.match(s, part)
		if !ok && !needsAll {
			return match{}, false
		}
		all.exact = all.exact && ok && m.exact
		if ok {
			queries, all.guards = append(queries, m.query), append(all.guards, m.guards...)
		}
	}
	all.query = dsl.Any(queries...)
	if needsAll {
		all.query = dsl.All(queries...)
	}
	return all, len(queries) > 0
}

// operandsOf flattens a chain of one operator.
func operandsOf(e plan.Expr, operator string, found []plan.Expr) []plan.Expr {
	args, ok := plan.AsCall(e, operator)
	if !ok {
		return append(found, e)
	}
	for _, arg := range args {
		found = operandsOf(arg, operator, found)
	}
	return found
}

// mergeEqualities writes a = 1 or a = 2 as a in (1, 2), which is one clause.
func (s *Search) mergeEqualities(alternatives []plan.Expr) []plan.Expr {
	var merged []plan.Expr
	lists := map[*plan.Column]*plan.Call{}
	for _, e := range alternatives {
		args, _ := plan.AsCall(e, "=")
		var column *plan.Column
		if len(args) == 2 {
			if _, ok := args[1].(*plan.Literal); ok && !s.isCondition(args[0]) {
				column, _ = args[0].(*plan.Column)
			}
		}
		switch {
		case column == nil:
			merged = append(merged, e)
		case lists[column] == nil:
			lists[column] = plan.Predicate("in", column, args[1])
			merged = append(merged, lists[column])
		default:
			lists[column].Args = append(lists[column].Args, args[1])
		}
	}
	return merged
}

// relevanceQuery returns the query whose verdict a cell holds, if it is such a cell.
func relevanceQuery(cell schema.Cell) (dsl.Object, bool) {
	var sections map[string]json.RawMessage
	if cell.Kind != schema.Match || json.Unmarshal([]byte(cell.Argument), &sections) != nil {
		return nil, false
	}
	query := dsl.Object{}
	for name, section := range sections {
		query[name] = section
	}
	return query, true
}

// isRelevance reports whether an inlined condition only combines relevance columns.
func (s *Search) isRelevance(condition plan.Expr) bool {
	condition, _ = s.stripNegations(condition)
	call, ok := condition.(*plan.Call)
	if !ok {
		return s.isCondition(condition)
	}
	return (call.Fn.Name == "and" || call.Fn.Name == "or") && s.isRelevance(call.Args[0]) && s.isRelevance(call.Args[1])
}
