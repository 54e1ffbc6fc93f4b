package translate

import (
	"slices"

	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindTail) }

// bindTail keeps the last rows, the very last first.
func bindTail(b *binder, t *syntax.Tail) {
	if !b.reverseDocuments() {
		b.arrangeBy(plan.SortKey{Value: b.rowNumber(t), Descending: true})
	}
	b.node = &plan.Limit{Input: b.node, Count: t.Count}
}

// reverseDocuments turns the order of an index's documents by a sort, so that the cluster need not send them all.
// They have no order but that of one sort; without any, they count as ordered by @timestamp.
func (b *binder) reverseDocuments() bool {
	switch below := plan.Below(b.node, plan.FiltersOrComputes).(type) {
	case *plan.Scan:
		i := slices.IndexFunc(below.Fields, func(f plan.ScanField) bool { return below.PathOf(f.Column) == "@timestamp" })
		if i >= 0 {
			b.sortBy(plan.SortKey{Value: below.Fields[i].Column, Descending: true})
		}
		return i >= 0
	case *plan.Sort:
		if _, ofDocuments := plan.Below(below.Input, plan.FiltersOrComputes).(*plan.Scan); !ofDocuments || below.Internal {
			return false
		}
		b.node = withoutSort(b.node)
		b.sortBy(plan.Order{Keys: below.Keys}.Reversed()...)
		return true
	}
	return false
}

// withoutSort takes the first sort out of a chain of steps.
func withoutSort(n plan.Node) plan.Node {
	if sort, ok := n.(*plan.Sort); ok {
		return sort.Input
	}
	return plan.MapInputs(n, withoutSort)
}
