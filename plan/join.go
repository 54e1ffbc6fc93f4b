package plan

import (
	"slices"
)

// JoinKind says which rows a join yields.
type JoinKind string

// The kinds. Semi and anti joins yield only the left columns.
const (
	InnerJoin JoinKind = "inner"
	LeftJoin  JoinKind = "left"
	RightJoin JoinKind = "right"
	FullJoin  JoinKind = "full"
	SemiJoin  JoinKind = "semi"
	AntiJoin  JoinKind = "anti"
)

// KeepsLeft reports whether a left row without a match is yielded.
func (k JoinKind) KeepsLeft() bool { return k == LeftJoin || k == FullJoin || k == AntiJoin }

// KeepsRight reports whether a right row without a match is yielded.
func (k JoinKind) KeepsRight() bool { return k == RightJoin || k == FullJoin }

// OnlyFilters reports whether the join yields nothing but left rows.
func (k JoinKind) OnlyFilters() bool { return k == SemiJoin || k == AntiJoin }

// Join pairs the rows for which On is true. Rows come in the left's order, the
// matches of each in the right's order, and unmatched right rows last.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	On          Expr
}

// Columns implements Node.
func (n *Join) Columns() []*Column {
	if n.Kind.OnlyFilters() {
		return n.Left.Columns()
	}
	return slices.Concat(n.Left.Columns(), n.Right.Columns())
}

// Zip puts the rows of two inputs side by side, and pads the shorter with nulls.
type Zip struct{ Left, Right Node }

// Columns implements Node.
func (n *Zip) Columns() []*Column { return slices.Concat(n.Left.Columns(), n.Right.Columns()) }

// Cut keeps the first Count rows, and warns if there were more.
type Cut struct {
	Input Node
	Count int
	// Setting names the limit in the warning.
	Setting string
}

// Columns implements Node.
func (n *Cut) Columns() []*Column { return n.Input.Columns() }
