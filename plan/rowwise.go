package plan

// FiltersOrComputes reports whether a step treats each row alone, and keeps every column of its input.
func FiltersOrComputes(n Node) bool {
	switch n.(type) {
	case *Filter, *Extend:
		return true
	}
	return false
}

// TreatsRowsAlone reports whether a step makes at most one row of each row, and looks at no other. Its
// expressions may still hold subqueries, or differ from run to run.
func TreatsRowsAlone(n Node) bool {
	_, projects := n.(*Project)
	return projects || FiltersOrComputes(n)
}

// Below returns the first node, from n down, that does not pass. Those that pass must have one input.
func Below(n Node, passes func(Node) bool) Node {
	for passes(n) {
		n = Inputs(n)[0]
	}
	return n
}

// LeafOf returns what is below the steps that treat each row alone or sort.
func LeafOf(n Node) Node {
	return Below(n, func(step Node) bool {
		_, sorts := step.(*Sort)
		return sorts || TreatsRowsAlone(step)
	})
}

// ScanBelow returns the LeafOf n if that is a scan, and else nil.
func ScanBelow(n Node) *Scan {
	scan, _ := LeafOf(n).(*Scan)
	return scan
}
