package translate

import (
	"slices"

	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindReverse) }

// bindReverse turns the order that the query asked for. Without one it puts the
// newest rows first, or does nothing if there is no @timestamp.
func bindReverse(b *binder, r *syntax.Reverse) {
	switch ordering := orderingStep(b.node).(type) {
	case *plan.Sort:
		if ordering == b.node {
			b.node = ordering.Input
		}
		keys := slices.Clone(ordering.Keys)
		for i := range keys {
			keys[i].Descending = !keys[i].Descending
		}
		b.sortBy(keys...)
	case *plan.Running:
		b.sortBy(plan.SortKey{Value: b.rowNumber(r), Descending: true})
	default:
		if f, ok := b.scope.find("@timestamp"); ok {
			b.sortBy(plan.SortKey{Value: f.column, Descending: true})
		}
	}
}

// orderingStep finds the step that gave the rows of n their order: a sort, or a
// streamstats with groups. It is nil if there is none.
func orderingStep(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Sort:
		return n
	case *plan.Running:
		if len(n.Keys) > 0 {
			return n
		}
	case *plan.Aggregate, *plan.Union, *plan.Project:
		return nil
	}
	inputs := plan.Inputs(n)
	if len(inputs) != 1 {
		return nil
	}
	kept := plan.SetOf(n.Columns())
	if below := inputs[0].Columns(); len(kept.Among(below)) < len(below) {
		return nil
	}
	return orderingStep(inputs[0])
}
