package pushdown

import (
	"slices"

	"pplproxy/translate/plan"
)

// orderFreeAggregates give the same result, up to float rounding, for rows in any order.
var orderFreeAggregates = []string{
	"count", "sum", "avg", "min", "max", "distinct_count", "values",
	"var_samp", "var_pop", "stddev_samp", "stddev_pop",
}

// relaxOrder marks the searches whose row order cannot show in the result, which
// may then be read in parallel. A node that it does not know depends on order.
func (p *planner) relaxOrder(n plan.Node, orderShows bool) plan.Node {
	switch n := n.(type) {
	case *search:
		relaxed := *n
		relaxed.anyOrder = !orderShows && !n.limited() && !p.Without["anyOrder"]
		return &relaxed
	case *plan.Filter, *plan.Extend, *plan.Project, *plan.Union, *plan.Join:
	case *plan.Aggregate:
		orderShows = slices.ContainsFunc(n.Measures, func(m plan.Measure) bool {
			return !slices.Contains(orderFreeAggregates, m.Fn.Name)
		})
	case unfinished:
		return n
	default:
		orderShows = true
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return p.relaxOrder(input, orderShows) })
}
