package translate

import (
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindReverse) }

// bindReverse turns the order that the query asked for. Without one it puts the
// newest rows first, or does nothing if there is no @timestamp.
func bindReverse(b *binder, r *syntax.Reverse) {
	switch order := plan.OrderOf(b.node); {
	case order.ByPlace:
		b.arrangeBy(plan.SortKey{Value: b.rowNumber(r), Descending: true})
	case len(order.Keys) > 0:
		if last, ok := b.node.(*plan.Sort); ok && !last.Internal {
			b.node = last.Input
		}
		b.sortBy(order.Reversed()...)
	default:
		if f, ok := b.scope.find("@timestamp"); ok {
			b.sortBy(plan.SortKey{Value: f.column, Descending: true})
		}
	}
}
