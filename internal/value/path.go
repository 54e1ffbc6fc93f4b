package value

import (
	"iter"
	"strings"
)

// Elements yields the non-null values of a possibly multi-valued v: none for
// null, v itself for a scalar, and the items of an array, flattened.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) { v.eachElement(yield) }
}

func (v Value) eachElement(yield func(Value) bool) bool {
	if v.kind != Array {
		return v.IsNull() || yield(v)
	}
	for _, item := range v.Items() {
		if !item.eachElement(yield) {
			return false
		}
	}
	return true
}

// At follows a dotted path into structs, whose member names may hold dots
// themselves. A path through an array fans out. It returns null if nothing is
// there.
func (v Value) At(path string) Value {
	switch v.kind {
	case Struct, GeoPoint:
		for _, m := range v.Members() {
			rest, ok := strings.CutPrefix(path, m.Name)
			if ok && rest == "" {
				return m.Value
			}
			if ok && rest[0] == '.' {
				if found := m.Value.At(rest[1:]); !found.IsNull() {
					return found
				}
			}
		}
	case Array:
		var found []Value
		for _, item := range v.Items() {
			for element := range item.At(path).Elements() {
				found = append(found, element)
			}
		}
		if len(found) > 0 {
			return OfFanOut(found)
		}
	}
	return Null
}
