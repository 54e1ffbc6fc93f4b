package value

import "slices"

// Distinct returns the different values of a possibly multi-valued v, in ascending order.
func Distinct(v Value) []Value {
	return slices.CompactFunc(slices.SortedFunc(v.Elements(), Compare), Equal)
}
