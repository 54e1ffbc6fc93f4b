package pushdown

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// aggregateBeforeJoin groups the large side of a join by the join key, so that the
// cluster can do it, then joins the groups and merges them.
//
// A row with several key values is in the group of each. As each small row has
// one key value, the row still meets it once.
func (s *stager) aggregateBeforeJoin(n *plan.Aggregate) plan.Node {
	join, ok := n.Input.(*plan.Join)
	if !ok || !s.planner.allows("aggregateBeforeJoin") || (join.Kind != plan.InnerJoin && join.Kind != plan.LeftJoin) {
		return n
	}
	large, small := join.Left, join.Right
	if isRead(large) && join.Kind == plan.InnerJoin {
		large, small = small, large
	}
	keys := plan.KeysOf(join.On, small.Columns())
	if _, ok := plan.AsCall(join.On, "="); !ok || !keys.Selective() || !keys[0][0].Exact() || isRead(large) {
		return n
	}
	key := keys[0][0]
	split := &splitAggregate{large: plan.SetOf(large.Columns()), partial: &plan.Aggregate{Input: large}, merged: &plan.Aggregate{}}
	joinKey := split.groupBy(key.Outer)
	if !split.keys(n.Keys) || !split.measures(n.Measures) {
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
	joined := &plan.Join{Kind: join.Kind, Left: split.partial, Right: rows, On: plan.Predicate("=", joinKey, key.Inner)}
	split.merged.Input = joined
	return &plan.Project{Input: &plan.Extend{Input: split.merged, Computed: split.finished}, Keep: n.Columns()}
}

// isSingleValued asks whether no row of a filtered scan has several values of e.
func (s *stager) isSingleValued(n plan.Node, e plan.Expr) bool {
	if _, ok := leafOf(n).(*plan.Scan); !ok {
		return false
	}
	counts, ok := s.small(&plan.Aggregate{
		Input: plan.Filtered(n, plan.Predicate("isnotnull", e)), Measures: []plan.Measure{plan.NewMeasure("count", nil), plan.NewMeasure("count", nil, e)},
	})
	return ok && value.Equal(counts.Rows[0][0], counts.Rows[0][1])
}

// splitAggregate is an aggregate as a partial one below a join, a merge above it,
// and the last steps of measures that take more than a merge.
type splitAggregate struct {
	large           plan.ColumnSet
	partial, merged *plan.Aggregate
	finished        []plan.Assignment
}

func (a *splitAggregate) groupBy(e plan.Expr) *plan.Column {
	key := plan.Assign("key", e)
	a.partial.Keys = append(a.partial.Keys, key)
	return key.Column
}

func (a *splitAggregate) keys(keys []plan.Assignment) bool {
	for _, key := range keys {
		if a.large.ReadBy(key.Value) {
			if !a.large.Covers(key.Value) || plan.IsRandom(key.Value) {
				return false
			}
			key.Value = a.groupBy(key.Value)
		}
		a.merged.Keys = append(a.merged.Keys, key)
	}
	return true
}

func (a *splitAggregate) measures(measures []plan.Measure) bool {
	for _, m := range measures {
		reads := slices.Clone(m.Args)
		if m.Where != nil {
			reads = append(reads, m.Where)
		}
		if slices.ContainsFunc(reads, func(e plan.Expr) bool { return !a.large.Covers(e) || e.Type() == value.Dynamic }) {
			return false
		}
		result, ok := a.measure(m)
		if !ok {
			return false
		}
		a.finished = append(a.finished, plan.Assignment{Column: m.Column, Value: result})
	}
	return true
}

func (a *splitAggregate) measure(m plan.Measure) (plan.Expr, bool) {
	partial := func(name string) plan.Expr {
		part := plan.NewMeasure(name, m.Where, m.Args...)
		a.partial.Measures = append(a.partial.Measures, part)
		return part.Column
	}
	merged := func(name string, e plan.Expr) plan.Expr {
		merge := plan.NewMeasure(name, nil, e)
		a.merged.Measures = append(a.merged.Measures, merge)
		return merge.Column
	}
	switch name := m.Fn.Name; {
	case name == "sum" || name == "min" || name == "max":
		return merged(name, partial(name)), true
	case name == "count":
		total := merged("sum", partial(name))
		none := plan.Branch{When: plan.Predicate("isnull", total), Then: plan.Constant(value.OfLong(0))}
		return &plan.Case{Branches: []plan.Branch{none}, Else: total, Of: value.Long}, true
	case name == "avg" && m.Args[0].Type().IsNumeric() && m.Column.Of == value.Double:
		count := partial("count")
		weighted := &plan.Call{Fn: function.Named("*"), Args: []plan.Expr{partial(name), count}, Of: value.Double}
		return &plan.Call{Fn: function.Named("/"), Args: []plan.Expr{merged("sum", weighted), merged("sum", count)}, Of: value.Double}, true
	}
	return nil, false
}
