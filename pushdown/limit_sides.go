package pushdown

import (
	"slices"

	"pplproxy/plan"
)

var limitIntoSides = NewFeature("limitIntoSides", Rule)

// limitSides repeats each limit, with the sort before it, on the inputs of a left
// join or a union. That is safe because each of their rows yields at least one,
// in order.
func (p *Planner) limitSides(n plan.Node) plan.Node {
	if limit, ok := n.(*plan.Limit); ok && p.Allows(limitIntoSides) {
		n = &plan.Limit{Input: p.firstRows(limit.Input, limit.Offset+limit.Count, nil), Count: limit.Count, Offset: limit.Offset}
	}
	return plan.MapInputs(n, p.limitSides)
}

// firstRows rewrites n, of which only the first count rows by order are read.
func (p *Planner) firstRows(n plan.Node, count int, order []plan.SortKey) plan.Node {
	below := func(input plan.Node) plan.Node { return p.firstRows(input, count, order) }
	switch n := n.(type) {
	case *plan.Sort:
		if order == nil {
			order = n.Keys
			return plan.MapInputs(n, below)
		}
	case *plan.Extend, *plan.Project:
		if sortsBy(order, plan.Inputs(n)[0]) {
			return plan.MapInputs(n, below)
		}
	case *plan.Join:
		if n.Kind == plan.LeftJoin && sortsBy(order, n.Left) {
			return &plan.Join{Kind: n.Kind, Left: p.top(n.Left, count, order), Right: n.Right, On: n.On}
		}
	case *plan.Union:
		limited := &plan.Union{Output: n.Output, Arms: slices.Clone(n.Arms)}
		for i, arm := range n.Arms {
			keys := slices.Clone(order)
			for k := range keys {
				keys[k].Value = plan.Substitute(keys[k].Value, n.Definitions(arm))
			}
			keys = slices.DeleteFunc(keys, func(key plan.SortKey) bool { return len(plan.FreeColumns(key.Value)) == 0 })
			limited.Arms[i].Input = p.top(arm.Input, count, keys)
		}
		return limited
	}
	return n
}

func sortsBy(order []plan.SortKey, n plan.Node) bool {
	return !slices.ContainsFunc(order, func(key plan.SortKey) bool { return !plan.SetOf(n.Columns()).Covers(key.Value) })
}

func (p *Planner) top(n plan.Node, count int, order []plan.SortKey) plan.Node {
	if limit, ok := n.(*plan.Limit); IsRead(n) || (ok && limit.Count <= count) {
		return n
	}
	if len(order) > 0 {
		n = &plan.Sort{Input: n, Keys: order}
	}
	p.fired = append(p.fired, limitIntoSides)
	return &plan.Limit{Input: n, Count: count}
}
