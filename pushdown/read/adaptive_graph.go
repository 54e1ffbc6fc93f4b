package read

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// mostGraphLevels is the deepest search that is worth a request per level.
const mostGraphLevels = 64

// graph narrows a large table of edges to those that the search can touch, which
// it finds by following their ends level by level.
func (s *materializer) graph(n *plan.GraphLookup) plan.Node {
	n = plan.MapInputs(n, s.materialize)
	exact := plan.Equality{Inner: n.To, Outer: n.From}.Exact() && n.To.Type() == n.From.Type()
	if !exact || (s.planner.Force != leftSideFirst && s.estimate(n.Edges) <= fewRows) {
		return n
	}
	input, ok := s.small(withValues(n.Input, n.Start))
	if !ok {
		return n
	}
	n.Input = input
	touching := func(nodes []value.Value) plan.Node {
		condition := among(n.To, n.To.Type(), nodes)
		if n.BothWays {
			condition = plan.Predicate("or", condition, among(n.From, n.To.Type(), nodes))
		}
		return plan.Filtered(n.Edges, condition)
	}
	reached := pushdown.Distinct(input, len(input.Output)-1)
	if slices.ContainsFunc(reached, func(v value.Value) bool { return !(plan.Equality{Inner: n.To, Outer: plan.Constant(v)}).Exact() }) {
		return n
	}
	for depth, level := 0, reached; depth < n.MaxDepth && len(level) > 0; depth++ {
		ends := withValues(touching(level), n.From, n.To)
		edges, ok := s.small(&plan.Project{Input: ends, Keep: ends.Columns()[len(ends.Columns())-2:]})
		if !ok || depth == mostGraphLevels || len(reached) > smallRows {
			return n
		}
		level = pushdown.Distinct(edges, 0)
		if n.BothWays {
			level = append(level, pushdown.Distinct(edges, 1)...)
		}
		level = slices.DeleteFunc(level, func(v value.Value) bool {
			_, known := slices.BinarySearchFunc(reached, v, value.Compare)
			return known
		})
		reached = slices.Concat(reached, level)
		slices.SortFunc(reached, value.Compare)
	}
	n.Edges = touching(reached)
	return n
}

// withValues appends a column for each expression.
func withValues(n plan.Node, exprs ...plan.Expr) *plan.Extend {
	extend := &plan.Extend{Input: n}
	for _, e := range exprs {
		extend.Computed = append(extend.Computed, plan.Assign("key", e))
	}
	return extend
}
