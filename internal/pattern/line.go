package pattern

import (
	"strings"

	"pplproxy/internal/value"
)

// LineOf returns the text that a value's pattern is taken from, and false if there
// is none. Several values are one line, joined by spaces, so a row has one pattern.
func LineOf(v value.Value) (string, bool) {
	if v.IsNull() {
		return "", false
	}
	if v.Kind() != value.Array {
		return v.Text(), true
	}
	var parts []string
	for element := range v.Elements() {
		parts = append(parts, element.Text())
	}
	return strings.Join(parts, " "), len(parts) > 0
}
