package pushdown

import (
	"cmp"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/plan"
)

var filterRule = NewFeature("filterIntoScan", Rule)

func init() {
	register(rule{name: filterRule}, func(p *Planner, n *plan.Filter) plan.Node { return p.sinkFilter(n, false) })
	register(rule{name: NewFeature("relevanceIntoScan", Rule), priority: 1, always: true}, func(p *Planner, n *plan.Filter) plan.Node {
		if p.Allows(filterRule) {
			return nil
		}
		return p.sinkFilter(n, true)
	})
}

// match is a condition as a query.
type match struct {
	// query matches at least the documents for which the condition is true.
	query dsl.Object
	// exact is set if it matches no others, given that no guard trips.
	exact  bool
	guards []Guard
}

// A translator turns an inlined condition into a query, or returns false.
type translator struct {
	priority  int // lower goes first: index look-ups are 0, scripts 100
	translate func(p *Planner, s *Search, condition plan.Expr) (match, bool)
}

var translators []translator

func registerTranslator(t translator) {
	translators = append(translators, t)
	slices.SortStableFunc(translators, func(a, b translator) int { return cmp.Compare(a.priority, b.priority) })
}

// match translates an inlined condition. Supersets found on the way to an exact
// query stay in it, as prefilters.
func (p *Planner) match(s *Search, condition plan.Expr) (match, bool) {
	var all match
	var queries []dsl.Object
	for _, t := range translators {
		if p.stopped() {
			return match{}, false
		}
		if m, ok := t.translate(p, s, condition); ok {
			queries, all.guards = append(queries, m.query), append(all.guards, m.guards...)
			all.exact = m.exact
			if m.exact {
				break
			}
		}
	}
	all.query = dsl.All(queries...)
	return all, len(queries) > 0
}

// unguarded returns a query for at least the documents that pass, whatever the guards find.
func (m match) unguarded() (dsl.Object, bool) {
	queries := []dsl.Object{m.query}
	for _, g := range m.guards {
		switch {
		case g.Maskable != "": // it looks at no particular documents
		case g.Gap != nil && g.Gap.Longest == 0 && (!g.Gap.Verbatim || m.query["bool"] == nil):
			queries = append(queries, dsl.All(g.Gap.Within, g.Gap.Lacking))
		case g.Gap == nil && g.Query != nil:
			queries = append(queries, g.Query)
		default:
			return nil, false
		}
	}
	return dsl.Any(queries...), true
}

// fit says how much of a condition the searches under a node have taken.
type fit int

const (
	untaken     fit = iota
	prefiltered     // they drop some of the rows that the condition does
	taken
)

// sinkFilter moves conditions into the searches under a filter. A superset keeps
// its filter, which also keeps later limits and aggregations out of the search.
func (p *Planner) sinkFilter(n *plan.Filter, relevanceOnly bool) plan.Node {
	input, changed := n.Input, false
	var left []plan.Expr
	for _, condition := range plan.Conjuncts(n.Condition) {
		if p.stopped() {
			return nil
		}
		var how fit
		if input, how = p.sink(input, condition, relevanceOnly); how != taken {
			left = append(left, condition)
		}
		changed = changed || how != untaken
	}
	switch {
	case !changed:
		return nil
	case len(left) > 0:
		return &plan.Filter{Input: input, Condition: plan.And(left...)}
	}
	return input
}

// sink carries a condition down through the nodes that treat each row alone.
func (p *Planner) sink(n plan.Node, condition plan.Expr, relevanceOnly bool) (plan.Node, fit) {
	how := untaken
	switch n := n.(type) {
	case *Search:
		if relevanceOnly && !n.isRelevance(n.Inline(condition)) {
			return n, untaken
		}
		return p.addFilter(n, condition)
	case *plan.Union:
		return p.sinkIntoArms(n, condition, relevanceOnly)
	case *plan.Filter, *plan.Sort, *plan.Project, *plan.Extend:
		return plan.MapInputs(plan.Node(n), func(input plan.Node) plan.Node {
			input, how = p.sink(input, condition, relevanceOnly)
			return input
		}), how
	}
	return n, untaken
}

func (p *Planner) sinkIntoArms(n *plan.Union, condition plan.Expr, relevanceOnly bool) (plan.Node, fit) {
	union, least, most := &plan.Union{Output: n.Output}, taken, untaken
	for _, arm := range n.Arms {
		input, how := p.sink(arm.Input, plan.Substitute(condition, n.Definitions(arm)), relevanceOnly)
		union.Arms = append(union.Arms, plan.Arm{Input: input, Values: arm.Values})
		least, most = min(least, how), max(most, how)
	}
	return union, max(least, min(most, prefiltered))
}

// mostClauses leaves room, under the cluster's 1,024, for what a range or a
// negation expands to.
const mostClauses = 400

func (p *Planner) addFilter(s *Search, condition plan.Expr) (plan.Node, fit) {
	if s.Limited() {
		p.decline(condition, "it follows a limit")
		return s, untaken
	}
	inlined := s.Inline(condition)
	m, ok := p.match(s, inlined)
	words, matches, few := p.fewCandidates(s, inlined, m)
	if few {
		p.decline(condition, "the index leaves so few documents that reading them is faster")
		m = words
	}
	switch {
	case ok && dsl.Clauses(m.query)+dsl.Clauses(s.Filters) > mostClauses:
		p.decline(condition, "it would need more clauses than the cluster allows")
		return s, untaken
	case !ok || (!m.exact && m.query["match_all"] != nil):
		p.decline(condition, "%s", s.whyUnindexed(inlined))
		return s, untaken
	}
	next, how := s.absorb(&plan.Filter{Input: s, Condition: condition}), taken
	if few {
		next.HasFewMatches = true
		next.Matches = matches
	}
	if !m.exact {
		p.decline(condition, "the search only narrows the rows: %s", s.whyUnindexed(inlined))
		next.Logical, how = s.Logical, prefiltered
	}
	next.Filters, next.Guards = append(next.Filters, m.query), append(next.Guards, m.guards...)
	if unguarded, ok := m.unguarded(); ok {
		next.Unguarded = append(slices.Clip(next.Unguarded), unguarded)
	}
	return next, how
}

// Guard matches documents for which the search would be wrong. If any exists, the
// plan is made again without the feature.
type Guard struct {
	Feature Feature
	Query   dsl.Object
	// Confirm, if set, is a costlier query that must match too. It is sent only if Query does.
	Confirm dsl.Object
	// Maskable, in place of a query, is a field that must not be masked for the caller.
	Maskable string
	// Gap is what the index must not have left out. Query is then set only if it is cheap.
	Gap *Gap
}
