package translate

import (
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindEventStats) }

func bindEventStats(b *binder, e *syntax.EventStats) {
	measured := measuringOf(e.Aggregates)
	keys, measures := b.partitionKeys(e.By), b.windowMeasures(measured.calls)
	window := &plan.Window{Input: b.node, Keys: keys, Measures: measures}
	b.node = window
	b.showMeasures(measured, window.Columns()[len(window.Input.Columns()):], keys, e.BucketNullable)
}

func (b *binder) partitionKeys(by []syntax.GroupKey) []plan.Expr {
	var keys []plan.Expr
	for _, key := range b.groupKeys(by) {
		keys = append(keys, key.Value)
	}
	return keys
}

func (b *binder) windowMeasures(aggregates []syntax.Aggregate) []plan.Measure {
	measures := make([]plan.Measure, len(aggregates))
	for i, a := range aggregates {
		measures[i] = nullOverNulls(b.measure(a))
	}
	return measures
}

// showMeasures names the measures. Unless null keys form groups, they are null where a key is.
func (b *binder) showMeasures(measured measuring, columns []*plan.Column, keys []plan.Expr, bucketNullable *bool) {
	var present []plan.Expr
	if !orDefault(bucketNullable, b.Env.Settings.LegacyPreferred) {
		for _, key := range keys {
			present = append(present, plan.Predicate("isnotnull", key))
		}
	}
	for _, column := range b.results(measured, columns) {
		if len(present) == 0 {
			b.scope.set(column.Name, column)
		} else {
			b.assign(column.Name, ifElse(plan.And(present...), column, nullOf(column.Of)))
		}
	}
}
