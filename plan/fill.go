package plan

import "pplproxy/internal/value"

// FillSpans adds to a chart's rows those of the spans of time that have none, for each
// series. A row is a span's start, perhaps a series, and the measures.
type FillSpans struct {
	Input Node
	// Cells are the input's columns, all of which it needs.
	Cells []Expr
	Keys  int
	// From and To are times in the first and the last span, or null to go by the rows.
	Width, From, To value.Value
	// Blanks are the measures of an added row.
	Blanks []value.Value
}

// Columns implements Node.
func (n *FillSpans) Columns() []*Column { return n.Input.Columns() }
