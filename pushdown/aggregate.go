package pushdown

import (
	"slices"

	"pplproxy/plan"
)

var AggregateRule = NewFeature("aggregateIntoSearch", Rule)

func init() {
	register(rule{name: AggregateRule}, aggregateIntoSearch)
	register(rule{name: NewFeature("limitIntoAggregation", Rule)}, limitIntoAggregation)
}

// Aggregation is a plan.Aggregate that the cluster computes. It is immutable.
type Aggregation struct {
	plan.Opaque
	Search *Search
	// Step is the aggregate, with the search as its input.
	Step    *plan.Aggregate
	Keys    []BucketKey
	Metrics *metricSet
	Guards  []Guard

	// Wanted, if positive, says that only so many groups will be used: the first
	// by key or, if byCount is "asc" or "desc", by their number of rows.
	Wanted  int
	ByCount string
}

// aggregateIntoSearch is safe because buckets treat nulls and arrays as the
// coordinator does. What a reply shows to be inexact is computed again from a scan.
func aggregateIntoSearch(p *Planner, n *plan.Aggregate) plan.Node {
	s, ok := n.Input.(*Search)
	if !ok {
		return nil
	}
	if s.Limited() {
		return p.decline(n, "it follows a limit")
	}
	a := &Aggregation{Search: s, Step: n, Metrics: newMetricSet(p, s, len(n.Keys) > 0)}
	for _, key := range n.Keys {
		bucketed, ok := p.bucketKey(s, s.Inline(key.Value))
		if !ok {
			return p.decline(n, "the cluster cannot group exactly by %s", key.Column.Name)
		}
		a.Keys, a.Guards = append(a.Keys, bucketed), append(a.Guards, bucketed.Guards...)
	}
	for _, measure := range n.Measures {
		if !a.Metrics.include(measure) {
			return p.decline(n, "the cluster cannot compute %s exactly", measure.Column.Name)
		}
	}
	a.Guards = append(a.Guards, a.Metrics.guards...)
	return a
}

// limitIntoAggregation tells an aggregation which groups are wanted. The limit and
// the sort stay, so the reader is free to return more.
func limitIntoAggregation(_ *Planner, n *plan.Limit) plan.Node {
	return belowExtends(n, func(input plan.Node) plan.Node {
		switch input := input.(type) {
		case *Aggregation:
			return input.wanting(n.Offset+n.Count, "")
		case *plan.Sort:
			return belowExtends(input, func(sorted plan.Node) plan.Node {
				if a, ok := sorted.(*Aggregation); ok && a.countOrder(input.Keys) != "" {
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
		return plan.WithInput(step, belowExtends(input, replace))
	}
	return plan.WithInput(step, replace(input))
}

func (a *Aggregation) wanting(groups int, byCount string) plan.Node {
	if len(a.Keys) == 0 || a.Wanted > 0 || groups == 0 {
		return nil
	}
	hinted := *a
	hinted.Wanted, hinted.ByCount = groups, byCount
	return &hinted
}

// countOrder returns the direction of a sort by count() that leaves ties in the
// order of the one key, or "" for any other sort.
func (a *Aggregation) countOrder(order []plan.SortKey) string {
	if len(a.Keys) != 1 || !a.Keys[0].IsField() || len(order) == 0 {
		return ""
	}
	byCount := slices.ContainsFunc(a.Step.Measures, func(m plan.Measure) bool {
		return order[0].Value == m.Column && m.Fn.Name == "count" && len(m.Args) == 0 && m.Where == nil
	})
	key := a.Step.Keys[0].Column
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
func (a *Aggregation) Columns() []*plan.Column { return a.Step.Columns() }

func (a *Aggregation) finish(p *Planner) plan.Node {
	p.costly = p.costly || isCostly(a.requestParts())
	return p.fetch(a, a.Search.Under(a.Step), a.Columns())
}

func (a *Aggregation) String() string { return plan.Describe(a.Step) + " in " + a.Search.String() }
