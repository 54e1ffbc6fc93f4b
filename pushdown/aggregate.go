package pushdown

import (
	"slices"

	"pplproxy/translate/plan"
)

const aggregateRule = "aggregateIntoSearch"

func init() {
	register(rule{name: aggregateRule}, aggregateIntoSearch)
	register(rule{name: "limitIntoAggregation"}, limitIntoAggregation)
}

// aggregation is a plan.Aggregate that the cluster computes. It is immutable.
type aggregation struct {
	search *search
	// step is the aggregate, with the search as its input.
	step    *plan.Aggregate
	keys    []bucketKey
	metrics *metricSet
	guards  []guard

	// wanted, if positive, says that only so many groups will be used: the first
	// by key or, if byCount is "asc" or "desc", by their number of rows.
	wanted  int
	byCount string
}

// aggregateIntoSearch is safe because buckets treat nulls and arrays as the
// coordinator does. What a reply shows to be inexact is computed again from a scan.
func aggregateIntoSearch(p *planner, n *plan.Aggregate) plan.Node {
	s, ok := n.Input.(*search)
	if !ok {
		return nil
	}
	if s.limited() {
		return p.decline(n, "it follows a limit")
	}
	a := &aggregation{search: s, step: n, metrics: newMetricSet(p, s, len(n.Keys) > 0)}
	for _, key := range n.Keys {
		bucketed, ok := p.bucketKey(s, s.inline(key.Value))
		if !ok {
			return p.decline(n, "the cluster cannot group exactly by %s", key.Column.Name)
		}
		a.keys, a.guards = append(a.keys, bucketed), append(a.guards, bucketed.guards...)
	}
	for _, measure := range n.Measures {
		if !a.metrics.include(measure) {
			return p.decline(n, "the cluster cannot compute %s exactly", measure.Column.Name)
		}
	}
	a.guards = append(a.guards, a.metrics.guards...)
	return a
}

// limitIntoAggregation tells an aggregation which groups are wanted. The limit and
// the sort stay, so the reader is free to return more.
func limitIntoAggregation(_ *planner, n *plan.Limit) plan.Node {
	return belowExtends(n, func(input plan.Node) plan.Node {
		switch input := input.(type) {
		case *aggregation:
			return input.wanting(n.Offset+n.Count, "")
		case *plan.Sort:
			return belowExtends(input, func(sorted plan.Node) plan.Node {
				if a, ok := sorted.(*aggregation); ok && a.countOrder(input.Keys) != "" {
					return a.wanting(n.Offset+n.Count, a.countOrder(input.Keys))
				}
				return nil
			})
		}
		return nil
	})
}

// belowExtends returns step with the first node below its evals replaced, or nil
// if replace does.
func belowExtends(step plan.Node, replace func(plan.Node) plan.Node) plan.Node {
	input := plan.Inputs(step)[0]
	if _, ok := input.(*plan.Extend); ok {
		return withInput(step, belowExtends(input, replace))
	}
	return withInput(step, replace(input))
}

// withInput returns a copy of step that reads from input, or nil if input is nil.
func withInput(step, input plan.Node) plan.Node {
	if input == nil {
		return nil
	}
	return plan.MapInputs(step, func(plan.Node) plan.Node { return input })
}

func (a *aggregation) wanting(groups int, byCount string) plan.Node {
	if len(a.keys) == 0 || a.wanted > 0 || groups == 0 {
		return nil
	}
	hinted := *a
	hinted.wanted, hinted.byCount = groups, byCount
	return &hinted
}

// countOrder returns the direction of a sort by count() that leaves ties in the
// order of the one key, or "" for any other sort.
func (a *aggregation) countOrder(order []plan.SortKey) string {
	if len(a.keys) != 1 || !a.keys[0].isField() || len(order) == 0 {
		return ""
	}
	byCount := slices.ContainsFunc(a.step.Measures, func(m plan.Measure) bool {
		return order[0].Value == m.Column && m.Fn.Name == "count" && len(m.Args) == 0 && m.Where == nil
	})
	key := a.step.Keys[0].Column
	ties := slices.DeleteFunc(slices.Clone(order[1:]), func(k plan.SortKey) bool { // the group of nulls is always read
		args, ok := plan.AsCall(k.Value, "isnull")
		return ok && args[0] == key
	})
	switch {
	case !byCount || (len(ties) > 0 && ties[0] != plan.SortKey{Value: key}):
		return ""
	case order[0].Descending:
		return "desc"
	}
	return "asc"
}

// Columns implements plan.Node.
func (a *aggregation) Columns() []*plan.Column { return a.step.Columns() }

func (a *aggregation) finish(p *planner) plan.Node {
	return &plan.Fetch{Output: a.Columns(), Reader: &bucketReader{planner: p, aggregation: a}}
}

func (a *aggregation) String() string { return plan.Describe(a.step) + " in " + a.search.String() }
