package translate

import (
	"slices"

	"pplproxy/plan"
)

// binWithinGroups lets each group of stored fields choose its own interval for a
// key made by `bin bins=N` on a time, as the plugin's nested histogram does.
func (b *binder) binWithinGroups(keys []plan.Assignment) {
	extend, ok := b.node.(*plan.Extend)
	if !ok {
		return
	}
	extent, ok := extend.Input.(*plan.Window)
	if !ok || !choosesInterval(extend, extent, keys) {
		return
	}
	stored, within := plan.ColumnSet{}, *extent
	for _, scan := range scansIn(extent) {
		for _, f := range scan.Fields {
			stored[f.Column] = nestedIn(scan, f) == ""
		}
	}
	for _, key := range keys {
		if column, ok := key.Value.(*plan.Column); ok && stored[column] {
			within.Keys = append(within.Keys, column)
		}
	}
	b.node = &plan.Extend{Input: &within, Computed: extend.Computed}
}

// choosesInterval reports whether a key is a time bin whose interval comes from extent.
func choosesInterval(extend *plan.Extend, extent *plan.Window, keys []plan.Assignment) bool {
	return slices.ContainsFunc(extend.Computed, func(computed plan.Assignment) bool {
		bin, ok := plan.AsCall(computed.Value, "$bin_from")
		if !ok || !slices.ContainsFunc(keys, func(key plan.Assignment) bool { return key.Value == computed.Column }) {
			return false
		}
		chosen, ok := plan.AsCall(bin[1], "$bin_interval_for")
		return ok && chosen[0] == extent.Measures[0].Column
	})
}
