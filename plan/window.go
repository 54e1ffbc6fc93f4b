package plan

import (
	"maps"
	"slices"
)

// Window appends to each row the measures of its whole group. Groups are those of
// an Aggregate, and a row with a multi-valued key shows the group of its least value.
type Window struct {
	Input    Node
	Keys     []Expr
	Measures []Measure
}

// Columns implements Node.
func (n *Window) Columns() []*Column { return appendColumns(nil, n) }

// Narrow implements Narrower.
func (n *Window) Narrow(needed ColumnSet) Node {
	narrowed := *n
	if narrowed.Measures = neededMeasures(n.Measures, needed); len(narrowed.Measures) == 0 {
		return narrow(n.Input, needed)
	}
	return &narrowed
}

// Running appends to each row the measures of its group's rows so far. A
// multi-valued key counts as its least value.
type Running struct {
	Input    Node
	Keys     []Expr
	Measures []Measure
	// Size, if positive, keeps only the last so many rows: of the group, or with
	// Global those of the group that are among the last so many of the input.
	Size   int
	Global bool
	// Time, if not nil, makes Size count its microseconds. The rows must be in its order, or if Descending in the reverse.
	Time       Expr
	Descending bool
	// Preceding leaves the row itself out.
	Preceding bool
	// All groups start afresh before or after a row for which these, if not nil,
	// are true. ResetAfter may read the measures.
	ResetBefore, ResetAfter Expr
}

// Columns implements Node.
func (n *Running) Columns() []*Column { return appendColumns(nil, n) }

// Narrow implements Narrower.
func (n *Running) Narrow(needed ColumnSet) Node {
	narrowed, read := *n, maps.Clone(needed)
	if len(neededMeasures(n.Measures, needed)) == 0 {
		return narrow(n.Input, needed)
	}
	read.AddReads(Operands(n)...)
	narrowed.Measures = neededMeasures(n.Measures, read)
	return &narrowed
}

func withMeasures(columns []*Column, measures []Measure) []*Column {
	for _, m := range measures {
		columns = append(columns, m.Column)
	}
	return columns
}

func neededMeasures(measures []Measure, needed ColumnSet) []Measure {
	return slices.DeleteFunc(slices.Clone(measures), func(m Measure) bool { return !needed[m.Column] })
}
