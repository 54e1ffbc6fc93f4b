package translate

import (
	"slices"

	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindStreamStats) }

func bindStreamStats(b *binder, s *syntax.StreamStats) {
	running := &plan.Running{
		Keys: b.partitionKeys(s.By), Measures: b.windowMeasures(s.Aggregates), Size: s.Window, Preceding: !s.Current,
		// With a reset the plugin's window is always global.
		Global: s.Global || s.ResetBefore != nil || s.ResetAfter != nil,
	}
	if s.ResetBefore != nil {
		running.ResetBefore = b.condition(s.ResetBefore)
	}
	if s.ResetAfter != nil {
		outer := b.locals
		for _, m := range running.Measures {
			if _, ok := b.scope.find(m.Column.Name); !ok {
				b.locals = append(slices.Clip(b.locals), m.Column)
			}
		}
		running.ResetAfter, b.locals = b.condition(s.ResetAfter), outer
	}
	running.Input, b.node = b.node, running
	b.showMeasures(running.Measures, running.Keys, s.BucketNullable)
}

// rowNumber counts the rows from 1, apart for each group if there are keys.
func (b *binder) rowNumber(at syntax.Expr, keys ...plan.Expr) *plan.Column {
	count := b.aggregate(at, "row", "count")
	b.node = &plan.Running{Input: b.node, Keys: keys, Measures: []plan.Measure{count}}
	return count.Column
}
