package plan

// HeldReader is a Reader whose rows the proxy holds, so that reading them asks no cluster.
type HeldReader interface {
	Reader
	// Only returns a reader of the columns at some places.
	Only(places []int) HeldReader
	// InAnyOrder returns one that need not keep the order of the rows.
	InAnyOrder() HeldReader
}

// Narrow implements Narrower.
func (n *Fetch) Narrow(needed ColumnSet) Node {
	held, ok := n.Reader.(HeldReader)
	if !ok {
		return n
	}
	var places []int
	for place, column := range n.Output {
		if needed[column] {
			places = append(places, place)
		}
	}
	return &Fetch{Output: needed.Among(n.Output), Reader: held.Only(places)}
}
