// Package plan is where the stages meet: translate builds a plan, pushdown
// replaces parts of it with Fetch nodes, and the coordinator runs it.
//
// Nodes and expressions are pointers to plain, immutable structs. Walking,
// copying and printing work by reflection on three conventions:
//
//   - a field of type Node, at any depth of slices and structs, is an input;
//   - a field of type Expr is something the node reads;
//   - a field of type *Column is a column that the node defines.
//
// So a new node needs only its struct and a Columns method.
//
// Every node's rows have an order, and operators keep their input's order
// unless they say otherwise.
package plan

import (
	"context"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

// Node is one step of a plan.
type Node interface {
	// Columns lists the cells of each row.
	Columns() []*Column
}

// Column is identified by its address; Name is only for people. As an Expr it
// reads that column of the node's input.
type Column struct {
	Name string
	Of   value.Type
}

// NewColumn returns a column that differs from all others.
func NewColumn(name string, t value.Type) *Column { return &Column{Name: name, Of: t} }

// Type implements Expr.
func (c *Column) Type() value.Type { return c.Of }

// Query is a whole plan with the names of its result.
type Query struct {
	Root    Node // has one column per output
	Outputs []Output
	// Volatility is the highest of any function in the query's text. Root may not
	// show it, since a call such as now() becomes a literal.
	Volatility function.Volatility
	Needs      []Need
	Guesses    []Guess
}

// Output is one column of a result.
type Output struct {
	Name string
	Type value.Type
	// Spread marks a struct whose members become result columns of their own, for
	// names that only the data can tell.
	Spread bool
	// InOrder keeps the order of those members, which are otherwise sorted by name.
	InOrder bool
}

// Rows is a running node.
type Rows interface {
	// Next returns the next batch, which is empty only at the end. The caller may
	// reorder or shorten the batch but not change its rows, and must clone what it
	// keeps beyond the next call.
	Next(ctx context.Context) ([]value.Row, error)
	// Close releases everything. It is called once, at any point.
	Close()
}

// Runner starts a plan that is ready for the coordinator.
type Runner func(ctx context.Context, n Node) (Rows, error)

// Drain calls each on every row, and closes rows.
func Drain(ctx context.Context, rows Rows, each func(value.Row) error) error {
	defer rows.Close()
	for {
		batch, err := rows.Next(ctx)
		if err != nil || len(batch) == 0 {
			return err
		}
		for _, row := range batch {
			if err := each(row); err != nil {
				return err
			}
		}
	}
}

// RowsOf serves rows that are already in memory.
func RowsOf(rows []value.Row) Rows { return &heldRows{rows: rows} }

// BatchSize is the number of rows in a batch that an operator builds itself.
const BatchSize = 1024

type heldRows struct{ rows, batch []value.Row }

func (h *heldRows) Next(ctx context.Context) ([]value.Row, error) {
	n := min(len(h.rows), BatchSize)
	h.batch, h.rows = append(h.batch[:0], h.rows[:n]...), h.rows[n:]
	return h.batch, ctx.Err()
}

func (*heldRows) Close() {}
