package pushdown

import (
	"cmp"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/translate/plan"
)

func init() { register(rule{name: "filterIntoScan"}, filterIntoScan) }

// match is a condition as a query.
type match struct {
	// query matches at least the documents for which the condition is true.
	query dsl.Object
	// exact is set if it matches no others, given that no guard trips.
	exact  bool
	guards []guard
}

// A translator turns an inlined condition into a query, or returns false.
type translator struct {
	priority  int // lower goes first: index look-ups are 0, scripts 100
	translate func(p *planner, s *search, condition plan.Expr) (match, bool)
}

var translators []translator

func registerTranslator(t translator) {
	translators = append(translators, t)
	slices.SortStableFunc(translators, func(a, b translator) int { return cmp.Compare(a.priority, b.priority) })
}

// match translates an inlined condition. Supersets found on the way to an exact
// query stay in it, as prefilters.
func (p *planner) match(s *search, condition plan.Expr) (match, bool) {
	var all match
	var queries []dsl.Object
	for _, t := range translators {
		if m, ok := t.translate(p, s, condition); ok {
			queries, all.guards = append(queries, m.query), append(all.guards, m.guards...)
			if all.exact = m.exact; m.exact {
				break
			}
		}
	}
	all.query = dsl.All(queries...)
	return all, len(queries) > 0
}

// filterIntoScan moves conditions into the search. It declines after a limit,
// where filtering first changes the rows. A superset keeps its filter, which
// also keeps later limits and aggregations out of the search.
func filterIntoScan(p *planner, n *plan.Filter) plan.Node {
	s, ok := n.Input.(*search)
	if !ok {
		return nil
	}
	if s.limited() {
		return p.decline(n, "it follows a limit")
	}
	var left []plan.Expr
	for _, condition := range plan.Conjuncts(n.Condition) {
		m, ok := p.match(s, s.inline(condition))
		if !ok || !m.exact {
			p.decline(condition, "no query means exactly this")
			left = append(left, condition)
			continue
		}
		s = s.absorb(&plan.Filter{Input: s, Condition: condition})
		s.filters, s.guards = append(s.filters, m.query), append(s.guards, m.guards...)
	}
	switch {
	case s == n.Input:
		return nil
	case len(left) > 0:
		return &plan.Filter{Input: s, Condition: plan.And(left...)}
	}
	return s
}
