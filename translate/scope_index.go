package translate

import (
	"iter"
	"slices"
	"strings"

	"pplproxy/plan"
)

// scopeIndex lets a command with a long list look up and assign each name without a pass over all fields.
// While a scope has one, its fields change only by the methods here, or by being marked replaced.
type scopeIndex struct {
	// at is indexOf for every name.
	at map[string]int
	// objects has the names that hidden paths lie inside.
	objects map[string]bool
	// repeated has the names of more than one field.
	repeated   map[string]bool
	qualifiers map[string]bool
}

// withIndex runs a command with the index.
func (s *scope) withIndex(run func()) {
	s.reindex()
	run()
	s.unindex()
}

// withoutIndex interrupts withIndex for any other change.
func (s *scope) withoutIndex(run func()) {
	s.unindex()
	run()
	s.reindex()
}

func (s *scope) reindex() {
	index := &scopeIndex{
		at: make(map[string]int, len(s.fields)), objects: map[string]bool{}, repeated: map[string]bool{}, qualifiers: map[string]bool{},
	}
	for i, f := range s.fields {
		earlier, repeated := index.at[f.name]
		if repeated {
			index.repeated[f.name] = true
		}
		if !repeated || f.outranks(s.fields[earlier]) {
			index.at[f.name] = i
		}
		for _, qualifier := range f.qualifiers {
			index.qualifiers[qualifier] = true
		}
		if f.hidden {
			for parent := range parentsOf(f.name) {
				index.objects[parent] = true
			}
		}
	}
	s.fields = append(make([]field, 0, len(s.fields)+1), s.fields...)
	s.index = index
}

func (s *scope) unindex() {
	s.fields = slices.DeleteFunc(s.fields, func(f field) bool { return f.replaced })
	s.index = nil
}

// isAlone is true if at most one field has the name, and none lies inside it.
func (x *scopeIndex) isAlone(name string) bool { return !x.objects[name] && !x.repeated[name] }

// mayBeQualified reports whether name starts with a qualifier of some field.
func (x *scopeIndex) mayBeQualified(name string) bool {
	for parent := range parentsOf(name) {
		if x.qualifiers[parent] {
			return true
		}
	}
	return false
}

// assignLast makes name the last field, as eval does. It needs the index.
func (s *scope) assignLast(name string, column *plan.Column) {
	i, exists := s.index.at[name]
	if !s.index.isAlone(name) || (exists && s.fields[i].hidden && !s.fields[i].dynamic) {
		s.withoutIndex(func() {
			s.openObjectsAround(name)
			s.set(name, column)
			s.moveLast(name)
		})
		return
	}
	assigned := field{name: name}
	if exists {
		if !s.fields[i].hidden {
			assigned = s.fields[i]
		}
		s.fields[i] = field{column: s.fields[i].column, hidden: true, replaced: true}
	}
	assigned.column = column
	assigned.dynamic = false
	assigned.sealed = false
	s.index.at[name] = len(s.fields)
	s.fields = append(s.fields, assigned)
}

// renameAlone gives a field a new name in its place, and is false unless that concerns no other field. It needs the index.
func (s *scope) renameAlone(from, to string) bool {
	i, exists := s.index.at[from]
	_, taken := s.index.at[to]
	if !exists || taken || !s.index.isAlone(from) || !s.index.isAlone(to) || s.fields[i].onlyQualified || s.fields[i].isUnmappedName() {
		return false
	}
	s.fields[i].name = to
	s.fields[i].hidden = false
	delete(s.index.at, from)
	s.index.at[to] = i
	return true
}

// parentsOf yields a and a.b for a.b.c.
func parentsOf(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndexByte(path, '.'); end > 0 && yield(path[:end]); {
			end = strings.LastIndexByte(path[:end], '.')
		}
	}
}
