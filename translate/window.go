package translate

import (
	"slices"

	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// A source's fields and types are those of the indices that its pipeline's time range reaches. So that range
// is found before any mapping is read, by binding the first commands over a table that maps nothing.

// Window is the range that a pipeline's first filters give one field of its source. Without a Path there is none.
type Window struct {
	Path string
	plan.TimeRange
}

// windowed is a pipeline whose source was resolved for a window. Its real plan must bear that out.
type windowed struct {
	Window
	// column reads the window's field. It is nil if the source has all its indices anyway.
	column *plan.Column
	// rows is the plan as far as it only filters, computes and sorts.
	rows    plan.Node
	isEnded bool
}

// scoutWindow returns the window of a pipeline that starts with indices.
func (b *binder) scoutWindow(pipeline *syntax.Pipeline) *windowed {
	if origin := originOf(pipeline); b.WholeSources || origin == nil || origin.Subsearch != nil {
		return &windowed{isEnded: true}
	}
	blank := b.Options
	blank.UnmappedFields = unmappedLoad
	blank.WholeSources = true
	blank.Tables = func(_ []string, _ Window) ([]*schema.Table, error) {
		return []*schema.Table{schema.Merge("", "", nil)}, nil
	}
	scout := &binder{binding: newBinding(blank, b.resolved), origin: originOf(pipeline)}
	var rows plan.Node
	for _, command := range throughLastWhere(pipeline.Commands) {
		if scout.command(command); scout.err != nil || plan.ScanBelow(scout.node) == nil {
			break
		}
		rows = scout.node
	}
	if rows == nil {
		return &windowed{isEnded: true}
	}
	scan := plan.ScanBelow(rows)
	column, found := plan.FirstTimeRange(rows, scan.Columns(), b.Env.Zone)
	return &windowed{Window: Window{Path: scan.PathOf(column), TimeRange: found}}
}

// throughLastWhere leaves out the commands that can no longer narrow a time range.
func throughLastWhere(commands []syntax.Command) []syntax.Command {
	for i, command := range slices.Backward(commands) {
		switch command.(type) {
		case *syntax.Filter, *syntax.PipedSearch:
			return commands[:i+1]
		}
	}
	return commands[:1]
}

// see follows the real plan, command by command.
func (w *windowed) see(n plan.Node) {
	if w.column == nil || w.isEnded {
		return
	}
	switch leaf := plan.LeafOf(n).(type) {
	case *plan.Scan, *plan.Union:
		w.isEnded = !slices.Contains(leaf.Columns(), w.column)
	default:
		w.isEnded = true
	}
	if !w.isEnded {
		w.rows = n
	}
}

// holds reports whether the real plan keeps no row outside the window. With the mappings, a name may mean another field.
func (w *windowed) holds(b *binding) bool {
	if w.column == nil {
		return true
	}
	if w.rows == nil {
		return false
	}
	real := plan.TimeRangeOf(w.rows, w.column, b.Env.Zone)
	return !real.From.Before(w.From) && (w.To.IsZero() || (!real.To.IsZero() && !real.To.After(w.To)))
}
