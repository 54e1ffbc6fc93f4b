package plan

import "slices"

// GroupRank appends to each row the place of its group, from 1, among all groups by
// their Total. Null keys and then null totals come last, and ties go by key.
type GroupRank struct {
	Input      Node
	Key        Expr
	Total      Measure
	Descending bool
	Rank       *Column
}

// Columns implements Node.
func (n *GroupRank) Columns() []*Column { return append(slices.Clip(n.Input.Columns()), n.Rank) }

// Over returns the ranking over rows that can be read twice.
func (n *GroupRank) Over(rows Node) *Annotate {
	window := (&Window{Keys: []Expr{n.Key}, Measures: []Measure{n.Total}}).Over(rows, rows)
	key, total, place := window.GroupKeys[0], n.Total.Column, NewMeasure("count", nil)
	place.Column = n.Rank
	ranked := &Sort{Input: window.Groups, Keys: []SortKey{
		{Value: Predicate("isnull", key)}, {Value: Predicate("isnull", total)}, {Value: total, Descending: n.Descending}, {Value: key},
	}}
	window.Groups = &Sort{Input: &Running{Input: ranked, Measures: []Measure{place}}, Keys: []SortKey{{Value: key}}}
	window.Output = []*Column{n.Rank}
	return window
}
