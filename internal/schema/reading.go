package schema

import (
	"fmt"
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// Reading spells out all that decides a cell's value in one index, beside the document. So it stays the same while
// other fields are mapped, and it differs for a caller from whom some of the field is hidden.
func (t *Table) Reading(c Cell, index string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d %q %q", c.Kind, c.Path, c.Argument)
	if f := t.Field(c.Path); f != nil {
		t.describe(&text, f, index)
		if source := t.Field(f.Mappings[f.mappingIn(index)].Source); source != nil {
			t.describe(&text, source, index)
		}
	}
	return text.String()
}

func (t *Table) describe(text *strings.Builder, f *Field, index string) {
	isMapped := t.Index(index).Layout.Maps(f.Path)
	fmt.Fprintf(text, "(%q %d %q %q %t %#v", f.Path, f.Type, f.NestedIn, f.AliasOf, isMapped, f.Mappings[f.mappingIn(index)])
	if !f.IsAllInSource() {
		fmt.Fprintf(text, " %q", f.docValuesPath())
	}
	for _, child := range f.Children {
		t.describe(text, child, index)
	}
	text.WriteByte(')')
}

// MapsWhole reports whether the mappings name every part of a cell's values. Only then do they show
// each field-level rule that hides some part.
func (t *Table) MapsWhole(c Cell) bool {
	if c.Kind == SeqNo {
		return true
	}
	f := t.Field(c.Path)
	return f != nil && t.mapsWhole(f)
}

func (t *Table) mapsWhole(f *Field) bool {
	if f.Meta {
		return true
	}
	hasUnnamedParts := func(m Mapping) bool {
		of := m.ValueType()
		return m.Inferred || of == value.Dynamic || of == value.GeoPoint // an unmapped field is Dynamic too
	}
	return !t.open[f.Path] && !slices.ContainsFunc(f.Mappings, hasUnnamedParts) &&
		!slices.ContainsFunc(f.Children, func(child *Field) bool { return !t.mapsWhole(child) })
}

// IsLeaf reports whether a field has single values of its own in _source.
func (f *Field) IsLeaf() bool {
	return f.isScalar() && !f.Meta && f.AliasOf == "" && f.NestedIn == "" && f.IsAllInSource()
}
