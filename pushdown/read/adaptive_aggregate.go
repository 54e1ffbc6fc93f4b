package read

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

var beforeJoinRule = pushdown.NewFeature("aggregateBeforeJoin", pushdown.Rule)

// aggregateBeforeJoin groups the large side of a join by the join key, so that the
// cluster can do it, then joins the groups and merges them.
//
// A row with several key values is in the group of each. As each small row has
// one key value, the row still meets it once.
func (s *materializer) aggregateBeforeJoin(n *plan.Aggregate) plan.Node {
	join, ok := n.Input.(*plan.Join)
	if !ok || !s.planner.Allows(beforeJoinRule) || (join.Kind != plan.InnerJoin && join.Kind != plan.LeftJoin) {
		return n
	}
	large, small := join.Left, join.Right
	if pushdown.IsRead(large) && join.Kind == plan.InnerJoin {
		large, small = small, large
	}
	keys := plan.KeysOf(join.On, small.Columns())
	if _, ok := plan.AsCall(join.On, "="); !ok || !keys.Selective() || !keys[0][0].Exact() || pushdown.IsRead(large) {
		return n
	}
	key := keys[0][0]
	measures, ok := partial.SplitMeasures(n.Measures)
	if !ok {
		return n
	}
	split := &splitKeys{large: plan.SetOf(large.Columns()), below: &plan.Aggregate{Input: large, Measures: measures.Parts}}
	joinKey := split.groupBy(key.Outer)
	if !split.keys(n.Keys) || slices.ContainsFunc(plan.Operands(&plan.Aggregate{Measures: n.Measures}), func(e plan.Expr) bool {
		return !split.large.Covers(e) || e.Type() == value.Dynamic
	}) {
		return n
	}
	// A left join pads a row once, however many of its values find no match.
	if s.estimate(small) > smallRows || (join.Kind == plan.LeftJoin && !s.isSingleValued(large, key.Outer)) {
		return n
	}
	rows, ok := s.small(withValues(small, key.Inner))
	if !ok || slices.ContainsFunc(rows.Rows, func(row value.Row) bool { return row[len(row)-1].Kind() == value.Array }) {
		return n
	}
	joined := &plan.Join{Kind: join.Kind, Left: split.below, Right: rows, On: plan.Predicate("=", joinKey, key.Inner)}
	return measures.Merge(joined, split.above)
}

// isSingleValued asks whether no row of a filtered scan has several values of e.
func (s *materializer) isSingleValued(n plan.Node, e plan.Expr) bool {
	if _, ok := plan.Below(n, plan.FiltersOrComputes).(*plan.Scan); !ok || s.filtersByScript(n) {
		return false
	}
	counts, ok := s.small(&plan.Aggregate{
		Input: plan.Filtered(n, plan.Predicate("isnotnull", e)), Measures: []plan.Measure{plan.NewMeasure("count", nil), plan.NewMeasure("count", nil, e)},
	})
	return ok && value.Equal(counts.Rows[0][0], counts.Rows[0][1])
}

// splitKeys are an aggregate's keys, as those of its part below a join and those of
// the merge above it.
type splitKeys struct {
	large plan.ColumnSet
	below *plan.Aggregate
	above []plan.Assignment
}

func (a *splitKeys) groupBy(e plan.Expr) *plan.Column {
	key := plan.Assign("key", e)
	a.below.Keys = append(a.below.Keys, key)
	return key.Column
}

func (a *splitKeys) keys(keys []plan.Assignment) bool {
	for _, key := range keys {
		if a.large.ReadBy(key.Value) {
			if !a.large.Covers(key.Value) || plan.IsRandom(key.Value) {
				return false
			}
			key.Value = a.groupBy(key.Value)
		}
		a.above = append(a.above, key)
	}
	return true
}
