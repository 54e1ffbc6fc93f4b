package translate

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// spread describes a hidden struct column whose members are fields with names
// that only the data can tell.
type spread struct {
	// shown spreads become columns of the result.
	shown bool
	// inOrder shows them as they come rather than sorted.
	inOrder bool
	// except holds patterns for the members that commands have removed.
	except []string
}

// offerSpread lets wildcards match the members of a struct.
func (b *binder) offerSpread(members plan.Expr) {
	b.scope.add(spreadField(b.compute("*", members), false))
}

func spreadField(column *plan.Column, shown bool) field {
	return field{column: column, hidden: true, spread: &spread{shown: shown}}
}

func (f field) isShownSpread() bool { return f.spread != nil && f.spread.shown }

func (s *scope) spreads() []field { return s.where(func(f field) bool { return f.spread != nil }) }

// membersOf merges spreads. The first to hold a name wins.
func membersOf(spreads []field) *plan.Members {
	merged := &plan.Members{}
	for _, f := range spreads {
		merged.From = append(merged.From, &plan.Members{From: []plan.Expr{f.column}, Except: f.spread.except})
	}
	return merged
}

// renameInSpreads applies a rename with wildcards to the members of every spread.
func (b *binder) renameInSpreads(from, to string) {
	b.scope.fields = slices.Clone(b.scope.fields)
	for i, f := range b.scope.fields {
		if f.spread != nil {
			members := membersOf([]field{f})
			members.Rename, members.RenameTo = from, to
			b.scope.fields[i] = spreadField(b.compute("*", members), f.spread.shown)
		}
	}
}

// exclude removes from every spread the members that fit the patterns.
func (s *scope) exclude(patterns ...string) {
	s.fields = slices.Clone(s.fields)
	for i, f := range s.fields {
		if f.spread != nil {
			s.fields[i].spread = &spread{shown: f.spread.shown, inOrder: f.spread.inOrder, except: sortedUnion(f.spread.except, patterns)}
		}
	}
}

// excludeRemoved keeps a name that a command removed from coming back through a wildcard.
func (s *scope) excludeRemoved(before scope) {
	if len(s.spreads()) == 0 {
		return
	}
	kept := map[string]bool{}
	for _, f := range s.fields {
		kept[f.name] = true
	}
	var gone []string
	for _, f := range before.fields {
		if !kept[f.name] {
			gone = append(gone, f.name, f.name+".*")
		}
	}
	s.exclude(gone...)
}

// unlisted returns the hidden fields that stand for what a pattern matches beyond
// the known names. taken holds patterns for what is selected already.
func (b *binder) unlisted(pattern string, taken []string) []field {
	fields := b.scope.where(func(f field) bool { return f.isUnmappedName() && value.MatchesPattern(pattern, f.name) })
	if spreads := b.scope.spreads(); len(spreads) > 0 {
		members := membersOf(spreads)
		members.Only, members.Except = pattern, taken
		fields = append(fields, spreadField(b.compute(pattern, members), true))
	}
	return fields
}
