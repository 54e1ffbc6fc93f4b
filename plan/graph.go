package plan

import "pplproxy/internal/value"

// Record builds a struct.
type Record struct {
	Names  []string
	Values []Expr
}

// Type implements Expr.
func (*Record) Type() value.Type { return value.Struct }

// GraphLookup appends to each row the documents that a breadth-first search of
// Edges reaches from the values of Start.
type GraphLookup struct {
	Input, Edges Node
	Start        Expr
	// From, To and Document read a row of Edges.
	From, To, Document Expr
	MaxDepth           int
	DepthField         string
	BothWays           bool
	// Revisit also follows an edge of which only some far ends are new.
	Revisit bool
	Reached *Column
	// If Batch is set there is one search from all rows, and one row: an array of
	// each input row's Source, then Reached.
	Batch  *Column
	Source Expr
}

// Columns implements Node.
func (n *GraphLookup) Columns() []*Column {
	if n.Batch != nil {
		return []*Column{n.Batch, n.Reached}
	}
	return append(append([]*Column{}, n.Input.Columns()...), n.Reached)
}
