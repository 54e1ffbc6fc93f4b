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
	if f.Type != value.String {
		return all, true
	}
	guards, ok := p.maskGuards(s, all.Path)
	all.guards = append(all.guards, guards...)
	return all, ok
}

// unmasked is the use of a keyword's doc values by a caller for whom it may be masked.
var unmasked = NewFeature("masked", Rule)

// maskGuards returns the guard of a keyword's doc values, or false if it has tripped.
// Field masking replaces the values and keeps the order of the hidden ones, so that
// sorting, paging and looking a key up again all go wrong without an error.
func (p *Planner) maskGuards(s *Search, path string) ([]Guard, bool) {
	feature := unmasked.Of(path)
	if !p.Facts.KnowsUser(p.ctx, s.Table) {
		return nil, true
	}
	return []Guard{{Feature: feature, Maskable: path}}, p.Allows(feature)
}
