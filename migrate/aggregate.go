package migrate

import (
	"context"
	"slices"

	"pplproxy/engine"
	"pplproxy/partial"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

var aggregateEachCluster = pushdown.NewFeature("aggregateEachCluster", pushdown.Rewrite)

// AggregateEachCluster is a rewriter. It turns an aggregation over several
// clusters' rows into one per cluster, which pushdown can send there, and a merge.
func AggregateEachCluster(_ context.Context, q *engine.Query, root plan.Node) (plan.Node, error) {
	if !q.Allows(aggregateEachCluster) {
		return root, nil
	}
	return splitAggregates(root), nil
}

func splitAggregates(n plan.Node) plan.Node {
	n = plan.MapInputs(n, splitAggregates)
	aggregate, ok := n.(*plan.Aggregate)
	if !ok {
		return n
	}
	union := unionBelow(n)
	if union == nil || !spansClusters(union) {
		return n
	}
	part, merge := partial.SplitAggregate(aggregate)
	if part == nil {
		return n
	}
	parts := &plan.Union{Output: part.Columns()}
	for _, arm := range union.Arms {
		input, definitions := inArm(part.Input, arm)
		own := plan.MapOperands(part, func(e plan.Expr) plan.Expr { return plan.Substitute(e, definitions) })
		own.Input, own.Keys, own.Measures = input, slices.Clone(own.Keys), slices.Clone(own.Measures)
		for i, key := range own.Keys {
			own.Keys[i].Column = new(*key.Column)
		}
		for i, measure := range own.Measures {
			own.Measures[i].Column = new(*measure.Column)
		}
		parts.Arms = append(parts.Arms, plan.Arm{Input: own, Values: plan.Exprs(own.Columns())})
	}
	return merge(parts)
}

// unionBelow looks through the steps that see one row at a time and may be repeated.
func unionBelow(n plan.Node) *plan.Union {
	if slices.ContainsFunc(plan.Operands(n), func(e plan.Expr) bool { return plan.HasSubquery(e) || plan.IsRandom(e) }) {
		return nil
	}
	input := plan.Inputs(n)[0]
	if plan.TreatsRowsAlone(input) {
		return unionBelow(input)
	}
	union, _ := input.(*plan.Union)
	return union
}

func spansClusters(union *plan.Union) bool {
	clusters := map[string]bool{}
	plan.Walk(union, nil, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			clusters[scan.Table.Cluster] = true
		}
	})
	return len(clusters) > 1
}

// inArm returns the steps from n down to the union as they are for one arm, and
// what their columns are called there.
func inArm(n plan.Node, arm plan.Arm) (plan.Node, map[*plan.Column]plan.Expr) {
	if union, ok := n.(*plan.Union); ok {
		return arm.Input, union.Definitions(arm)
	}
	input, definitions := inArm(plan.Inputs(n)[0], arm)
	switch n := n.(type) {
	case *plan.Filter:
		input = plan.Filtered(input, plan.Substitute(n.Condition, definitions))
	case *plan.Extend:
		extend := &plan.Extend{Input: input}
		for _, a := range n.Computed {
			own := plan.Assignment{Column: new(*a.Column), Value: plan.Substitute(a.Value, definitions)}
			extend.Computed, definitions[a.Column] = append(extend.Computed, own), own.Column
		}
		input = extend
	}
	return input, definitions
}
