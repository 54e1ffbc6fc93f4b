package plan

import (
	"slices"
)

// appendColumns is Columns without a copy at each step of a long pipeline.
func appendColumns(columns []*Column, n Node) []*Column {
	switch n := n.(type) {
	case *Extend:
		columns = appendColumns(columns, n.Input)
		for _, a := range n.Computed {
			columns = append(columns, a.Column)
		}
		return columns
	case *Window:
		return withMeasures(appendColumns(columns, n.Input), n.Measures)
	case *Running:
		return withMeasures(appendColumns(columns, n.Input), n.Measures)
	case *Expand:
		return append(appendColumns(columns, n.Input), n.Item)
	case *Filter:
		return appendColumns(columns, n.Input)
	case *Sort:
		return appendColumns(columns, n.Input)
	case *Limit:
		return appendColumns(columns, n.Input)
	case *Dedup:
		return appendColumns(columns, n.Input)
	}
	return append(columns, n.Columns()...)
}

// ColumnSet is a set of columns.
type ColumnSet map[*Column]bool

// SetOf returns the set of columns.
func SetOf(columns []*Column) ColumnSet {
	set := make(ColumnSet, len(columns))
	for _, column := range columns {
		set[column] = true
	}
	return set
}

// AddReads adds the columns that the expressions read.
func (s ColumnSet) AddReads(exprs ...Expr) {
	for _, e := range exprs {
		Visit(e, func(e Expr) {
			if column, ok := e.(*Column); ok {
				s[column] = true
			}
		})
	}
}

// Among returns those of columns that are in the set.
func (s ColumnSet) Among(columns []*Column) []*Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *Column) bool { return !s[c] })
}

// ReadBy reports whether e reads a column of the set.
func (s ColumnSet) ReadBy(e Expr) bool {
	return slices.ContainsFunc(FreeColumns(e), func(c *Column) bool { return s[c] })
}

// Covers reports whether e reads only columns of the set.
func (s ColumnSet) Covers(e Expr) bool {
	return !slices.ContainsFunc(FreeColumns(e), func(c *Column) bool { return !s[c] })
}

// FreeColumns lists the columns that a plan or an expression reads but does not
// define: for a subquery's plan, those of the outer row.
func FreeColumns(of any) []*Column {
	var read []*Column
	seen, defined := ColumnSet{}, ColumnSet{}
	var visit func(of any)
	visit = func(of any) {
		if column, ok := of.(*Column); ok {
			if !seen[column] {
				seen[column], read = true, append(read, column)
			}
			return
		}
		for _, column := range slots[*Column](of) {
			defined[column] = true
		}
		for _, operand := range Operands(of) {
			visit(operand)
		}
		for _, input := range Inputs(of) {
			visit(input)
		}
	}
	visit(of)
	for column := range defined {
		delete(seen, column)
	}
	return seen.Among(read)
}
