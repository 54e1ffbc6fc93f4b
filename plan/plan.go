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
