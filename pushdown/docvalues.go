package pushdown

import (
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// docValues is a column of the index that holds a field's values, to sort, group
// or aggregate by. A document's values are sorted there, and equal strings merged.
type docValues struct {
	// Path is the field itself, or the keyword sub-field of text.
	Path    string
	Mapping schema.Mapping
	// Everywhere is false if some index does not map the field.
	Everywhere bool
	guards     []Guard
}

// DocValues returns the doc values of an inlined expression that is a field, if
// they are its values whenever no guard trips.
func (p *Planner) DocValues(s *Search, e plan.Expr) (docValues, bool) {
	f := s.Field(e)
	if f == nil || f.Meta || f.NestedIn != "" {
		return docValues{}, false
	}
	var all docValues
	for i, m := range f.Mappings {
		x, path := indexed{Mapping: m, planner: p, table: s.Table, field: f, position: i}, f.Path
		if !m.IsText() {
			x.Indexed = true // doc values do without
		}
		widens := m.ValueType().IsInteger() && f.Type.IsInteger()
		if x.obstacle() != "" || m.Rounded() || (m.ValueType() != f.Type && !widens) || (!m.DocValues && !m.IsText()) {
			return docValues{}, false
		}
		guardsOf := indexed.lateGuards
		x.Mapping = m
		if f.Type == value.String {
			path, guardsOf = m.Keyword, indexed.keywordGuards
		}
		guards, ok := guardsOf(x)
		all.guards = append(all.guards, guards...)
		if !ok {
			return docValues{}, false
		}
		if path == "" || (i > 0 && (path != all.Path || (f.Type != value.String && m.Type != all.Mapping.Type))) {
			return docValues{}, false
		}
		all.Path, all.Mapping, all.Everywhere = path, m, f.Everywhere
	}
	guards, ok := p.maskGuards(s, f)
	all.guards = append(all.guards, guards...)
	return all, ok
}

// unmasked is the use of a field's index by a caller for whom it may be masked.
var unmasked = NewFeature("masked", Rule)

// maskGuards returns the guard of a field that _source holds as text, or false if it has tripped.
// Field masking replaces those values and leaves the index in the order of the hidden ones, or
// empty, so that filtering, sorting and paging all go wrong without an error.
func (p *Planner) maskGuards(s *Search, f *schema.Field) ([]Guard, bool) {
	if f.Meta || f.Type.IsNumeric() || f.Type == value.Boolean || !p.Facts.KnowsUser(p.ctx, s.Table) {
		return nil, true
	}
	feature := unmasked.Of(f.Path)
	return []Guard{{Feature: feature, Maskable: f.Path}}, p.Allows(feature)
}
