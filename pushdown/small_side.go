package pushdown

import (
	"slices"

	"pplproxy/plan"
)

// SmallSideFirst runs the small parts of a plan first, and plans the rest around
// their results: a join's keys and a subquery's value become filters that the
// cluster can apply. The whole plan is made anew, so that what stands above the
// join can be pushed as well.
var SmallSideFirst = NewFeature("smallSideFirst", Rule)

// planCombined plans a root that combines sources, or returns false.
func (p *Planner) planCombined(root plan.Node) (plan.Node, bool) {
	if !p.Allows(SmallSideFirst) || !CombinesSources(root) || len(plan.FreeColumns(root)) > 0 {
		return nil, false
	}
	p.fired = append(p.fired, SmallSideFirst)
	return p.fetch(&Adaptive{Logical: root, Whole: p.planWhole(root)}, root, root.Columns()), true
}

// Adaptive is a plan whose reader runs its small parts first.
type Adaptive struct {
	Logical plan.Node
	// Whole is the plan as it would run if no part were small.
	Whole plan.Node
}

func (*Adaptive) String() string { return string(SmallSideFirst) }

// SearchOf returns the search that filters and evals over a scan would become.
func (p *Planner) SearchOf(n plan.Node) (*Search, bool) {
	s, ok := plan.Below(p.With(p.Without).rewrite(n), plan.FiltersOrComputes).(*Search)
	return s, ok
}

func CombinesSources(n plan.Node) bool {
	switch n.(type) {
	case *plan.Join, *plan.GraphLookup:
		return true
	}
	return slices.ContainsFunc(plan.Operands(n), HasFixedSubquery) || slices.ContainsFunc(plan.Inputs(n), CombinesSources)
}

func HasFixedSubquery(e plan.Expr) bool {
	if subquery, ok := e.(*plan.Subquery); ok && IsFixed(subquery) {
		return true
	}
	return slices.ContainsFunc(plan.Operands(e), HasFixedSubquery)
}

// IsFixed reports whether a subquery has the same rows for every outer row, and
// has not been run yet.
func IsFixed(e *plan.Subquery) bool {
	_, done := e.Input.(*plan.Values)
	return !done && len(plan.FreeColumns(e.Input)) == 0
}

func IsRead(n plan.Node) bool {
	_, ok := n.(*plan.Values)
	return ok
}
