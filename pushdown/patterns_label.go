package pushdown

import (
	"context"
	"errors"

	"pplproxy/internal/cluster"
	"pplproxy/translate/plan"
)

const twoPassesRule = "labelInTwoPasses"

func init() { register(rule{name: twoPassesRule}, labelInTwoPasses) }

// labelInTwoPasses reads a search twice rather than buffering its rows: first the
// lines alone, and then only as many rows as are asked for. Both passes see one
// point in time. It declines after a limit, which may keep other rows each time.
func labelInTwoPasses(_ *planner, n *plan.Labels) plan.Node {
	s, ok := n.Input.(*search)
	if !ok || s.limited() || n.Counted != nil {
		return nil
	}
	return &labelledSearch{labels: n, search: s, output: n.Columns()}
}

type labelledSearch struct {
	labels  *plan.Labels
	search  *search
	output  []*plan.Column
	planner *planner
}

// Columns implements plan.Node.
func (l *labelledSearch) Columns() []*plan.Column { return l.output }

// Narrow implements plan.Narrower.
func (l *labelledSearch) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed := *l
	narrowed.output = needed.Among(l.output)
	return &narrowed
}

func (l *labelledSearch) finish(p *planner) plan.Node {
	reader := *l
	reader.planner = p
	return &plan.Fetch{Output: l.output, Reader: &reader}
}

func (l *labelledSearch) String() string { return "Labelled" + l.search.String() }

// passes plans each pass on its own, since they need different fields.
func (l *labelledSearch) passes(ctx context.Context) (_ plan.Node, err error) {
	labels, first := *l.labels, l.labels.FirstPass(l.search.logical)
	if labels.Counted, err = l.planner.replan(ctx, first, first.Columns()); err != nil {
		return nil, err
	}
	needed := plan.SetOf(l.output)
	needed.AddReads(plan.Operands(l.labels)...)
	if labels.Input, err = l.planner.replan(ctx, l.search.logical, needed.Among(l.search.Columns())); err != nil {
		return nil, err
	}
	return &plan.Project{Input: &labels, Keep: l.output}, nil
}

// Explain implements plan.Reader.
func (l *labelledSearch) Explain(ctx context.Context) (plan.Reading, error) {
	passes, err := l.passes(ctx)
	return plan.Reading{Source: l.search.table.String(), Strategy: "two_passes", Fields: []string{}, Requests: []any{}, Then: passes}, err
}

// Open implements plan.Reader.
func (l *labelledSearch) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	snapshot, err := l.search.cluster.OpenSnapshot(ctx, l.search.table.Pattern)
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		buffered, err := l.planner.replan(ctx, l.search.under(l.labels), l.output, twoPassesRule)
		if err != nil {
			return nil, err
		}
		return run(ctx, buffered)
	}
	if err != nil {
		return nil, err
	}
	// Readers take their snapshot when they open, so later calls need no pin.
	pinned := snapshot.Pin(ctx, l.search.table.Pattern)
	return owningSnapshot(ctx, snapshot, func() (plan.Rows, error) {
		passes, err := l.passes(pinned)
		if err != nil {
			return nil, err
		}
		return run(pinned, passes)
	})
}
