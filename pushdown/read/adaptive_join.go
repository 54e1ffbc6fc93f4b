package read

import (
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// fewRows is a size at which the right side is not worth comparing with the left.
const fewRows = 1000

// leftSideFirst, when forced, starts from the left even if the right is small.
var leftSideFirst = pushdown.NewFeature("leftSideFirst", pushdown.Strategy)

func (s *materializer) join(n *plan.Join) plan.Node {
	if adapted, ok := s.smallerSideFirst(n); ok {
		return adapted
	}
	combined := pushdown.CombinesSources(n.Left) || pushdown.CombinesSources(n.Right)
	n = plan.MapInputs(n, s.materialize)
	if combined { // a side may have become small
		if adapted, ok := s.smallerSideFirst(n); ok {
			return adapted
		}
	}
	return n
}

// smallerSideFirst reads the smaller side, and filters the other by its keys. That
// drops only rows without a match, so the other side must not be one that keeps those.
func (s *materializer) smallerSideFirst(n *plan.Join) (plan.Node, bool) {
	byRight, byLeft := plan.KeysOf(n.On, n.Right.Columns()), plan.KeysOf(n.On, n.Left.Columns())
	if n.Kind == plan.FullJoin || !byRight.Selective() || pushdown.IsRead(n.Left) || pushdown.IsRead(n.Right) {
		return nil, false
	}
	forced := s.planner.Force == leftSideFirst
	right, left := s.estimate(n.Right), smallRows+1
	if (right > fewRows || forced) && !n.Kind.KeepsRight() && byLeft.Selective() {
		left = s.estimate(n.Left)
	}
	adapted := *n
	switch {
	case left < right || (forced && left <= smallRows):
		values, keys, ok := s.keysOf(n.Left, byLeft)
		if !ok {
			return nil, false
		}
		adapted.Left, adapted.Right = values, s.narrowed(n.Right, keys)
	case right <= smallRows && n.Kind != plan.LeftJoin:
		values, keys, ok := s.keysOf(n.Right, byRight)
		if !ok {
			return nil, false
		}
		return s.withRight(n, values, keys, byRight), true
	default:
		return nil, false
	}
	return &adapted, true
}

// withRight rewrites a join whose right side has been read. Where the keys say all
// that a semi or anti join does, a filter replaces it.
func (s *materializer) withRight(n *plan.Join, right *plan.Values, keys plan.Expr, by plan.Keys) plan.Node {
	_, onlyKey := plan.AsCall(n.On, "=")
	switch {
	case n.Kind == plan.SemiJoin && onlyKey:
		return s.narrowed(n.Left, keys)
	case n.Kind == plan.AntiJoin && onlyKey && by[0][0].Exact():
		return s.narrowed(n.Left, plan.Predicate("or", plan.Predicate("isnull", by[0][0].Outer), plan.Predicate("not", keys)))
	case n.Kind == plan.AntiJoin:
		return &plan.Join{Kind: n.Kind, Left: s.materialize(n.Left), Right: right, On: n.On}
	}
	return &plan.Join{Kind: n.Kind, Left: s.narrowed(n.Left, keys), Right: right, On: n.On}
}

func (s *materializer) narrowed(n plan.Node, keys plan.Expr) plan.Node {
	return s.materialize(plan.SinkFilters(plan.Filtered(n, keys)))
}

// keysOf reads a small side, and returns a condition on the other side that holds
// at least for the rows with a match.
func (s *materializer) keysOf(side plan.Node, keys plan.Keys) (*plan.Values, plan.Expr, bool) {
	var own []plan.Expr
	for _, equality := range slices.Concat(keys...) {
		own = append(own, equality.Inner)
	}
	values, ok := s.small(withValues(side, own...))
	if !ok {
		return nil, nil, false
	}
	var either plan.Expr
	at := len(side.Columns())
	for _, equalities := range keys {
		var all []plan.Expr
		for _, equality := range equalities {
			all, at = append(all, among(equality.Outer, equality.Inner.Type(), pushdown.Distinct(values, at))), at+1
		}
		if either == nil {
			either = plan.And(all...)
		} else {
			either = plan.Predicate("or", either, plan.And(all...))
		}
	}
	return values, either, true
}

// among tests whether e equals one of some values of type t. It is a subquery
// rather than an in, which the coordinator would not hash.
func among(e plan.Expr, t value.Type, values []value.Value) plan.Expr {
	keys := &plan.Values{Output: []*plan.Column{plan.NewColumn("key", t)}}
	for _, v := range values {
		keys.Rows = append(keys.Rows, value.Row{v})
	}
	return &plan.Subquery{Kind: plan.In, Input: keys, Test: plan.Predicate("=", e, keys.Output[0]), Of: value.Boolean}
}

// estimate guesses how many rows a logical plan has, up to just over smallRows.
func (s *materializer) estimate(n plan.Node) int {
	switch n := n.(type) {
	case *plan.Values:
		return len(n.Rows)
	case *plan.Fetch:
		if _, isHeld := n.Reader.(plan.HeldReader); isHeld {
			return smallRows // finding out costs little
		}
	case *plan.Limit:
		if n.Count <= fewRows {
			return n.Count
		}
		return min(n.Count, s.estimate(n.Input))
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return 1
		}
		return min(s.estimate(n.Input), smallRows) // groups are few often enough to try
	}
	if matched, ok := s.matches(n); ok {
		return matched
	}
	if _, ok := n.(*plan.Union); ok {
		sum := 0
		for _, input := range plan.Inputs(n) {
			sum += s.estimate(input)
		}
		return min(sum, smallRows+1)
	}
	most := -1
	for _, input := range plan.Inputs(n) {
		if most <= smallRows {
			most = max(most, s.estimate(input))
		}
	}
	if most < 0 {
		return smallRows + 1
	}
	return most
}

// matches counts the documents that filters over a scan would read.
func (s *materializer) matches(n plan.Node) (int, bool) {
	read, ok := s.searchOf(n)
	if !ok {
		return 0, false
	}
	if read.RunsScripts() {
		size, err := s.planner.sample(s.ctx, read.Table, dsl.All(read.Filters...), nil, min(smallRows, s.planner.PageSize))
		if err != nil {
			return smallRows + 1, true
		}
		return int(min(size.docs, smallRows+1)), true
	}
	body := dsl.Object{"size": 0, "query": read.Query(), "terminate_after": smallRows + 1, "track_total_hits": smallRows + 1}
	reply, err := s.planner.Facts.Measure(s.ctx, read.Table, body)
	if err != nil {
		return smallRows + 1, true // the search itself will fall back, or say what is wrong
	}
	return int(reply.Get("hits.total.value").Int()), true
}

// searchOf returns the search of filters and evals over a scan.
func (s *materializer) searchOf(n plan.Node) (*pushdown.Search, bool) {
	if _, ok := plan.Below(n, plan.FiltersOrComputes).(*plan.Scan); !ok {
		return nil, false
	}
	return s.planner.SearchOf(n)
}

// filtersByScript reports whether reading a plan twice would run a filter's script twice.
func (s *materializer) filtersByScript(n plan.Node) bool {
	if read, ok := s.searchOf(n); ok {
		return read.RunsScripts()
	}
	return slices.ContainsFunc(plan.Inputs(n), s.filtersByScript)
}
