package plan

import (
	"slices"
)

// SinkFilters moves conditions down through joins and unions, to the inputs that
// they are about. The rows and their order stay the same.
func SinkFilters(n Node) Node { return sink(n, nil) }

// combines reports whether a filter on n could reach a join or a union.
func combines(n Node) bool {
	switch n.(type) {
	case *Join, *Union:
		return true
	case *Filter, *Extend, *Sort:
		return combines(Inputs(n)[0])
	}
	return false
}

func sink(n Node, above []Expr) Node {
	if combines(n) {
		return sinkThrough(n, above)
	}
	return Filtered(sinkBeneath(n), above...)
}

// sinkBeneath passes over the steps that reach no join or union.
func sinkBeneath(n Node) Node {
	switch n.(type) {
	case *Filter, *Extend, *Sort:
		return MapInputs(n, sinkBeneath)
	}
	return MapInputs(n, SinkFilters)
}

// sinkThrough is for a node that combines.
func sinkThrough(n Node, above []Expr) Node {
	var below []Expr
	switch n := n.(type) {
	case *Join:
		return sinkIntoJoin(n, above)
	case *Union:
		return sinkIntoUnion(n, above)
	case *Filter:
		if !IsRandom(n.Condition) {
			return sinkThrough(n.Input, append(Conjuncts(n.Condition), above...))
		}
	case *Extend:
		above, below = Partition(above, SetOf(assigned(n.Computed)).ReadBy)
	case *Sort:
		above, below = nil, above
	}
	return Filtered(MapInputs(n, func(input Node) Node { return sinkThrough(input, below) }), above...)
}

func sinkIntoJoin(n *Join, above []Expr) Node {
	left, right, kind := SetOf(n.Left.Columns()), SetOf(n.Right.Columns()), n.Kind
	// A later filter drops the rows that the outer join would pad.
	if kind == LeftJoin && len(right.Among(RejectsNull(And(above...)))) > 0 {
		kind = InnerJoin
	}
	var toLeft, toRight, on, stay []Expr
	for _, condition := range Conjuncts(n.On) {
		switch movable := !IsRandom(condition) && len(FreeColumns(condition)) > 0; {
		case movable && left.Covers(condition) && !kind.KeepsLeft():
			toLeft = append(toLeft, condition)
		case movable && right.Covers(condition) && !kind.KeepsRight():
			toRight = append(toRight, condition)
		default:
			on = append(on, condition)
		}
	}
	for _, condition := range above {
		switch {
		case !right.ReadBy(condition) && !kind.KeepsRight():
			toLeft = append(toLeft, condition)
		case !left.ReadBy(condition) && !kind.KeepsLeft():
			toRight = append(toRight, condition)
		case kind == InnerJoin:
			on = append(on, condition)
		default:
			stay = append(stay, condition)
		}
	}
	return Filtered(&Join{Kind: kind, Left: sink(n.Left, toLeft), Right: sink(n.Right, toRight), On: And(on...)}, stay...)
}

// sinkIntoUnion leaves a subquery above, so that it runs once and not once per arm.
func sinkIntoUnion(n *Union, above []Expr) Node {
	stay, below := Partition(above, func(e Expr) bool { return HasSubquery(e) })
	sunk := &Union{Output: n.Output, Arms: slices.Clone(n.Arms)}
	for i, arm := range n.Arms {
		conditions := make([]Expr, len(below))
		for j, condition := range below {
			conditions[j] = Substitute(condition, n.Definitions(arm))
		}
		sunk.Arms[i].Input = sink(arm.Input, conditions)
	}
	return Filtered(sunk, stay...)
}

// Definitions maps the union's columns to their values in one arm.
func (n *Union) Definitions(arm Arm) map[*Column]Expr {
	definitions := make(map[*Column]Expr, len(n.Output))
	for i, column := range n.Output {
		definitions[column] = arm.Values[i]
	}
	return definitions
}
