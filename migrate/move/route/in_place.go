package route

import (
	"context"
	"strings"

	"pplproxy/internal/indexname"
)

// In place, the cluster does the routing. A switch blocks the serving indices, waits for the writes that they have begun, and
// after the last look replaces them in one step with their copies, which take their names as aliases. An index that was replaced
// is gone, so a write that a cluster has taken always counts. A proxy only spares its clients the errors of that moment.

// InPlace reports whether a move reshapes indices within one cluster.
func (s Spec) InPlace() bool { return s.From == s.To }

// IsAway reports whether the move's indices are served by another cluster than at its start.
func (r Record) IsAway() bool { return r.Serving() != r.From }

// IsRenaming reports whether a switch in place is decided, but the cluster may not have given the names to the copies yet.
func (r Record) IsRenaming() bool { return r.InPlace() && r.Phase == Switched }

// Clusters names the one or two of a move.
func (s Spec) Clusters() []string {
	if s.InPlace() {
		return []string{s.From}
	}
	return []string{s.From, s.To}
}

// Tag is in the names of the indices that a move in place makes.
func (r Record) Tag() string { return strings.ToLower(r.ID[:min(len(r.ID), indexname.TagLength)]) }

// Copies is an expression for the move's indices on the side that does not serve. In place they are hidden.
func (r Record) Copies() string {
	if r.InPlace() {
		return indexname.AllMarked(r.Tag())
	}
	return r.Index
}

// SwitchingInPlace returns the move in place that may be about to replace some of an expression's indices.
func (v *View) SwitchingInPlace(expression string) (Record, bool) {
	return v.Find(func(r Record) bool { return r.InPlace() && (r.MayTurn() || r.IsRenaming()) && r.Concerns(expression) })
}

// AwaitNames returns the View once no switch in place is replacing an expression's indices, or after some seconds.
func (s *Store) AwaitNames(ctx context.Context, expression string) *View {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for view := s.Current(); ; view = s.readAgain(ctx, view, expression) {
		r, isSwitching := view.SwitchingInPlace(expression)
		if !isSwitching || (r.Phase != Sealed && !r.IsRenaming()) || ctx.Err() != nil {
			return view
		}
	}
}

func (s *Store) readAgain(ctx context.Context, last *View, expression string) *View {
	r, _ := last.SwitchingInPlace(expression)
	s.awaitChange(ctx, last, lookEvery)
	view, _ := s.Read(ctx, r.Serving()) // a read goes by what is known
	return view
}
