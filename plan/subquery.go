package plan

import (
	"slices"

	"pplproxy/internal/value"
)

// SubqueryKind says what a subquery makes of its rows.
type SubqueryKind string

// The kinds.
const (
	// Scalar is the value of the only column in the only row, or null with no row.
	Scalar SubqueryKind = "scalar"
	// Exists is whether there is a row.
	Exists SubqueryKind = "exists"
	// In is true if Test is true for some row, else null if it is null for some.
	In SubqueryKind = "in"
)

// Subquery is a value computed from a plan, which may read the columns of the
// row that it is computed for.
type Subquery struct {
	Kind  SubqueryKind
	Input Node
	Test  Expr
	Of    value.Type
}

// Type implements Expr.
func (e *Subquery) Type() value.Type { return e.Of }

// HasSubquery reports whether a node's own expressions, or an expression, hold one.
func HasSubquery(of any) bool {
	_, ok := of.(*Subquery)
	return ok || slices.ContainsFunc(Operands(of), func(e Expr) bool { return HasSubquery(e) })
}

// Indexed is the part of a correlated subquery that is the same for every outer
// row. Input runs once. Each time Indexed is opened, it yields at least those of
// its rows that satisfy Keys.
type Indexed struct {
	Input Node
	Keys  Keys
}

// Columns implements Node.
func (n *Indexed) Columns() []*Column { return n.Input.Columns() }
