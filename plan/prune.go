package plan

import (
	"maps"
	"slices"
)

// Narrower is a node that can stop producing columns that nobody reads.
type Narrower interface {
	// Narrow returns a node with at least the needed ones of its columns. It
	// leaves the inputs alone.
	Narrow(needed ColumnSet) Node
}

// Prune removes all work on columns that do not reach the result.
func Prune(root Node) Node { return prune(root, SetOf(root.Columns())) }

// prune may add to needed.
func prune(n Node, needed ColumnSet) Node {
	if extend, ok := n.(*Extend); ok { // as Narrow does, without its copy of needed
		computed := NeededAssignments(extend.Computed, needed)
		if len(computed) == 0 {
			return prune(extend.Input, needed)
		}
		n = &Extend{Input: extend.Input, Computed: computed}
	} else {
		n = narrow(n, needed)
	}
	n = MapSubqueries(n, Prune)
	if _, ok := n.(*Aggregate); ok {
		needed = ColumnSet{}
	}
	needed.AddReads(Operands(n)...)
	if len(Inputs(n)) == 1 {
		return MapInputs(n, func(input Node) Node { return prune(input, needed) })
	}
	return MapInputs(n, func(input Node) Node { return prune(input, maps.Clone(needed)) })
}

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
	return narrow(n.Input, needed)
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

func narrow(n Node, needed ColumnSet) Node {
	if narrower, ok := n.(Narrower); ok {
		return narrower.Narrow(needed)
	}
	return n
}
