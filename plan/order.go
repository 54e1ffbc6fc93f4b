package plan

import "slices"

// Order is the order in which a query has asked for its rows.
type Order struct {
	// Keys are those of the last sort that still holds, if there is one.
	Keys []SortKey
	// ByPlace is set where the rows' places count, and not only their keys: after
	// a Running with groups, and once such rows have been reversed.
	ByPlace bool
}

// Reversed returns the keys with each direction turned.
func (o Order) Reversed() []SortKey {
	keys := slices.Clone(o.Keys)
	for i := range keys {
		keys[i].Descending = !keys[i].Descending
	}
	return keys
}

// OrderOf returns the order of a bound plan's rows. A node that it does not know has none.
func OrderOf(n Node) Order {
	switch n := n.(type) {
	case *Sort:
		return orderAfter(n)
	case *Running:
		order := OrderOf(n.Input)
		order.ByPlace = order.ByPlace || len(n.Keys) > 0
		return order
	case *Filter, *Extend, *Limit, *Cut, *Dedup, *Window, *GroupRank, *Expand, *Labels, *Zip:
		return OrderOf(Inputs(n)[0])
	case *GraphLookup:
		if n.Batch == nil {
			return OrderOf(n.Input)
		}
	case *Join:
		if !n.Kind.KeepsRight() {
			return OrderOf(n.Left)
		}
	}
	return Order{}
}

// orderAfter sees through an internal sort by the rows' numbers, which brings back the order that they were numbered in.
func orderAfter(n *Sort) Order {
	if !n.Internal {
		return Order{Keys: n.Keys}
	}
	grouped := false
	for below := n.Input; len(n.Keys) == 1 && len(Inputs(below)) > 0; below = Inputs(below)[0] {
		running, ok := below.(*Running)
		if !ok {
			continue
		}
		if !running.numbers(n.Keys[0].Value) {
			grouped = grouped || len(running.Keys) > 0
			continue
		}
		order := OrderOf(running.Input)
		if n.Keys[0].Descending {
			return Order{Keys: order.Reversed(), ByPlace: true}
		}
		order.ByPlace = order.ByPlace || grouped
		return order
	}
	return Order{}
}

// numbers reports whether e is the number that the node gives each of all rows.
func (n *Running) numbers(e Expr) bool {
	if len(n.Keys) > 0 || n.Size > 0 || n.Preceding || n.ResetBefore != nil || n.ResetAfter != nil {
		return false
	}
	return slices.ContainsFunc(n.Measures, func(m Measure) bool {
		return e == Expr(m.Column) && m.Fn.Name == "count" && len(m.Args) == 0 && m.Where == nil
	})
}
