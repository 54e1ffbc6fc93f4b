package pushdown

import (
	"pplproxy/plan"
)

var TwoPassesRule = NewFeature("labelInTwoPasses", Rule)

func init() { register(rule{name: TwoPassesRule}, labelInTwoPasses) }

// labelInTwoPasses reads a search twice rather than buffering its rows: first the
// lines alone, and then only as many rows as are asked for. Both passes see one
// point in time. It declines after a limit, which may keep other rows each time,
// and where each pass would run a costly script.
func labelInTwoPasses(_ *Planner, n *plan.Labels) plan.Node {
	s, ok := n.Input.(*Search)
	if !ok || s.Limited() || n.Counted != nil || isCostly(s.Filters) {
		return nil
	}
	return &LabelledSearch{Labels: n, Search: s, Output: n.Columns()}
}

// LabelledSearch is a plan.Labels that reads its search twice.
type LabelledSearch struct {
	plan.Opaque
	Labels *plan.Labels
	Search *Search
	Output []*plan.Column
}

// Columns implements plan.Node.
func (l *LabelledSearch) Columns() []*plan.Column { return l.Output }

// Narrow implements plan.Narrower.
func (l *LabelledSearch) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed := *l
	narrowed.Output = needed.Among(l.Output)
	return &narrowed
}

func (l *LabelledSearch) finish(p *Planner) plan.Node {
	return p.fetch(l, l.Search.Under(l.Labels), l.Output)
}

func (l *LabelledSearch) String() string { return "Labelled" + l.Search.String() }
