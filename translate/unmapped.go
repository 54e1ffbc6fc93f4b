package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// The values of Options.UnmappedFields beside the default, auto.
const (
	unmappedLoad  = "load"
	unmappedNull  = "null"
	unmappedError = "error"
)

// loads reports whether a path that the table does not map is read from _source.
func (b *binding) loads(table *schema.Table, path string) bool {
	switch b.UnmappedFields {
	case unmappedLoad:
		return true
	case unmappedNull, unmappedError:
		return false
	}
	return table.MayHold(path)
}

// loadsMatching reports whether an unmapped path that is loaded could fit pattern.
func (b *binding) loadsMatching(table *schema.Table, pattern string) bool {
	start, _, _ := strings.Cut(pattern, "*")
	return b.loads(table, start+"*") || (strings.Contains(pattern, ".") && slices.ContainsFunc(table.All(), func(f *schema.Field) bool {
		return strings.HasPrefix(f.Path, start) && b.loads(table, f.Path+".*")
	}))
}

// unknownAfter lists the names that later commands read and that nothing in
// scope is known to hold.
func (b *binder) unknownAfter() []string {
	return slices.DeleteFunc(slices.Clone(b.after.Names), func(name string) bool {
		f, ok := b.scope.find(name)
		return ok && !f.isGuess()
	})
}

// offer adds a field that the data may or may not hold. It yields to any other
// field of that name, and is shown only if a command selects it.
func (b *binder) offer(name string, e plan.Expr) {
	column := b.compute(name, e)
	b.guesses[column] = name
	if i := indexOf(b.scope.fields, name); i >= 0 && b.scope.fields[i].isGuess() {
		column = b.compute(name, firstPresent(column, b.scope.fields[i].column))
		b.scope.fields = slices.Delete(slices.Clone(b.scope.fields), i, i+1)
	}
	b.scope.add(field{name: name, column: column, hidden: true, dynamic: true})
}

// firstPresent is a, or b where a is null.
func firstPresent(a, b plan.Expr) plan.Expr { return choose(plan.Predicate("isnotnull", a), a, b) }

func choose(condition, then, otherwise plan.Expr) plan.Expr {
	t, ok := value.Widen(then.Type(), otherwise.Type())
	if !ok {
		t = value.Dynamic
	}
	return &plan.Case{Branches: []plan.Branch{{When: condition, Then: widened(then, t)}}, Else: widened(otherwise, t), Of: t}
}

// widened makes e fit a column of type t.
func widened(e plan.Expr, t value.Type) plan.Expr {
	if e.Type() == t || t == value.Dynamic {
		return e
	}
	return &plan.Convert{Value: e, To: t}
}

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
	fields := b.scope.where(func(f field) bool { return f.isGuess() && value.MatchesPattern(pattern, f.name) })
	if spreads := b.scope.spreads(); len(spreads) > 0 {
		members := membersOf(spreads)
		members.Only, members.Except = pattern, taken
		fields = append(fields, spreadField(b.compute(pattern, members), true))
	}
	return fields
}
