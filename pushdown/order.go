package pushdown

import (
	"slices"

	"pplproxy/plan"
)

var anyOrder = NewFeature("anyOrder", Rule)

// relaxOrder marks the searches on whose row order the result cannot depend, which
// may then be read in parallel. A node that it does not know depends on order.
func (p *Planner) relaxOrder(n plan.Node, orderShows bool) plan.Node {
	switch n := n.(type) {
	case *Search:
		relaxed := *n
		relaxed.AnyOrder = !orderShows && !n.Limited() && !p.Without[anyOrder]
		return &relaxed
	case *plan.Fetch:
		if held, ok := n.Reader.(plan.HeldReader); ok && !orderShows && !p.Without[anyOrder] {
			return &plan.Fetch{Output: n.Output, Reader: held.InAnyOrder()}
		}
	case *plan.Filter, *plan.Extend, *plan.Project, *plan.Union, *plan.Join:
	case *plan.Aggregate:
		if s, ok := n.Input.(*Search); ok && s.Limit == 1 && len(plan.Operands(n)) == 0 && !p.Without[anyOrder] {
			relaxed := *s // whether there is a row does not depend on which
			relaxed.AnyOrder = true
			return plan.WithInput(n, &relaxed)
		}
		orderShows = slices.ContainsFunc(n.Measures, func(m plan.Measure) bool {
			// Which values a capped list keeps depends on the order.
			return !m.Fn.AnyOrder || (m.Fn.Name == "values" && p.Env.Settings.ValuesLimit > 0)
		})
	case unfinished:
		return n
	default:
		orderShows = true
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return p.relaxOrder(input, orderShows) })
}
