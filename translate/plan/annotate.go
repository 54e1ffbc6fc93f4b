package plan

import "slices"

// Annotate is a Window whose groups come from a plan of their own. A row of Groups
// holds a key and then the Output for the rows that have it, in ascending key order.
type Annotate struct {
	Input  Node
	Keys   []Expr
	Groups Node
	Output []*Column
}

// Columns implements Node.
func (n *Annotate) Columns() []*Column { return slices.Concat(n.Input.Columns(), n.Output) }
