package plan

import (
	"maps"
	"slices"
)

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

// Narrower is a node that can stop producing columns that nobody reads.
type Narrower interface {
	// Narrow returns a node with at least the needed ones of its columns. It
	// leaves the inputs alone.
	Narrow(needed ColumnSet) Node
}

// Prune removes all work on columns that do not reach the result.
func Prune(root Node) Node { return prune(root, SetOf(root.Columns())) }

func prune(n Node, needed ColumnSet) Node {
	if narrower, ok := n.(Narrower); ok {
		n = narrower.Narrow(needed)
	}
	n = MapOperands(n, pruneSubqueries)
	below := ColumnSet{}
	if _, ok := n.(*Aggregate); !ok {
		maps.Copy(below, needed)
	}
	below.AddReads(Operands(n)...)
	return MapInputs(n, func(input Node) Node { return prune(input, below) })
}

func pruneSubqueries(e Expr) Expr { return MapInputs(MapOperands(e, pruneSubqueries), Prune) }

// Narrow implements Narrower.
func (n *Scan) Narrow(needed ColumnSet) Node {
	narrowed := *n
	narrowed.Fields = slices.DeleteFunc(slices.Clone(n.Fields), func(f ScanField) bool { return !needed[f.Column] })
	return &narrowed
}

// Narrow implements Narrower.
func (n *Project) Narrow(needed ColumnSet) Node {
	return &Project{Input: n.Input, Keep: needed.Among(n.Keep)}
}

// Narrow implements Narrower.
func (n *Extend) Narrow(needed ColumnSet) Node {
	computed := NeededAssignments(n.Computed, maps.Clone(needed))
	if len(computed) > 0 {
		return &Extend{Input: n.Input, Computed: computed}
	}
	if narrower, ok := n.Input.(Narrower); ok {
		return narrower.Narrow(needed)
	}
	return n.Input
}

// NeededAssignments returns the assignments that needed depends on, and adds to
// needed what they read.
func NeededAssignments(all []Assignment, needed ColumnSet) []Assignment {
	var kept []Assignment
	for _, a := range slices.Backward(all) {
		if needed[a.Column] {
			needed.AddReads(a.Value)
			kept = append(kept, a)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Narrow implements Narrower.
func (n *Aggregate) Narrow(needed ColumnSet) Node {
	narrowed := *n
	narrowed.Measures = slices.DeleteFunc(slices.Clone(n.Measures), func(m Measure) bool { return !needed[m.Column] })
	return &narrowed
}

// Narrow implements Narrower.
func (n *Union) Narrow(needed ColumnSet) Node {
	narrowed := &Union{Output: needed.Among(n.Output)}
	for _, arm := range n.Arms {
		kept := Arm{Input: arm.Input}
		for i, column := range n.Output {
			if needed[column] {
				kept.Values = append(kept.Values, arm.Values[i])
			}
		}
		narrowed.Arms = append(narrowed.Arms, kept)
	}
	return narrowed
}
