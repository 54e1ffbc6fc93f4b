package pushdown

import (
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// docValues is a column of the index that holds a field's values, to sort, group
// or aggregate by. A document's values are sorted there, and equal strings merged.
type docValues struct {
	// path is the field itself, or the keyword sub-field of text.
	path    string
	mapping schema.Mapping
	// everywhere is false if some index does not map the field.
	everywhere bool
	guards     []guard
}

// docValues returns the doc values of an inlined expression that is a field, if
// they are its values whenever no guard trips.
func (p *planner) docValues(s *search, e plan.Expr) (docValues, bool) {
	f := s.field(e)
	if f == nil || f.Meta || f.NestedIn != "" {
		return docValues{}, false
	}
	var all docValues
	for i, m := range f.Mappings {
		x, path := indexed{Mapping: m, planner: p, table: s.table, field: f}, f.Path
		if !m.IsText() {
			x.Indexed = true // doc values do without
		}
		if x.obstacle() != "" || m.Rounded() || m.ValueType() != f.Type || (!m.DocValues && !m.IsText()) {
			return docValues{}, false
		}
		if f.Type == value.String {
			x.Mapping = m
			guards, ok := x.keywordGuards()
			if !ok {
				return docValues{}, false
			}
			path, all.guards = m.Keyword, append(all.guards, guards...)
		}
		if path == "" || (i > 0 && (path != all.path || (f.Type != value.String && m.Type != all.mapping.Type))) {
			return docValues{}, false
		}
		all.path, all.mapping, all.everywhere = path, m, f.Everywhere
	}
	if f.Type != value.String {
		return all, true
	}
	guards, ok := p.maskGuards(s, all.path)
	all.guards = append(all.guards, guards...)
	return all, ok
}
