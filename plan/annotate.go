package plan

import "slices"

// Annotate is a Window whose groups come from a plan of their own. It appends the
// Output columns of the group whose GroupKeys equal the row's Keys. Groups come in
// ascending key order.
type Annotate struct {
	Input     Node
	Keys      []Expr
	Groups    Node
	GroupKeys []Expr
	Output    []*Column
}

// Over returns the window as groups made from one plan and rows from another.
func (n *Window) Over(grouped, rows Node) *Annotate {
	summary := &Aggregate{Input: grouped, Measures: n.Measures}
	for _, key := range n.Keys {
		summary.Keys = append(summary.Keys, Assign(Describe(key), key))
	}
	columns := summary.Columns()
	return &Annotate{Input: rows, Keys: n.Keys, Groups: summary, GroupKeys: Exprs(columns[:len(n.Keys)]), Output: columns[len(n.Keys):]}
}

// Columns implements Node.
func (n *Annotate) Columns() []*Column { return slices.Concat(n.Input.Columns(), n.Output) }

// Narrow implements Narrower.
func (n *Annotate) Narrow(needed ColumnSet) Node {
	narrowed := *n
	if narrowed.Output = needed.Among(n.Output); len(narrowed.Output) == 0 {
		return narrow(n.Input, needed)
	}
	return &narrowed
}
