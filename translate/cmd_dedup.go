package translate

import (
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindDedup) }

// bindDedup lowers `order by` to a sort that picks the winners. An earlier sort
// breaks its ties, and still orders the output.
func bindDedup(b *binder, d *syntax.Dedup) {
	dedup := &plan.Dedup{Count: d.Count, KeepEmpty: d.KeepEmpty, Consecutive: d.Consecutive}
	for _, ref := range d.Fields {
		dedup.Keys = append(dedup.Keys, b.groupable(b.field(ref)))
	}
	if d.OrderBy == nil {
		dedup.Input, b.node = b.node, dedup
		return
	}
	order, earlier := b.sortKeys(d.OrderBy), plan.OrderOf(b.node).Keys
	dedup.Input, b.node = &plan.Sort{Input: b.node, Keys: order}, dedup
	if len(earlier) > 0 {
		b.node = &plan.Sort{Input: dedup, Keys: earlier}
	}
}
