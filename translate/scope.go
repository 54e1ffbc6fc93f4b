package translate

import (
	"reflect"
	"slices"
	"strings"

	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

// field is a name for a column.
type field struct {
	name   string
	column *plan.Column
	// hidden fields can be named but are not shown: metadata, and the paths
	// inside an object.
	hidden bool
	// qualifiers may be written before the name: an index name or an alias.
	qualifiers []string
	// spread marks a struct that holds fields whose names only the data can tell.
	spread bool
}

func (f field) isUnder(parent string) bool {
	return f.hidden && len(f.name) > len(parent) && f.name[len(parent)] == '.' && strings.HasPrefix(f.name, parent)
}

// scope is the fields at one point of a pipeline, in result order. Its methods
// never write to shared memory, so a copy is independent.
type scope struct {
	fields  []field
	removed *removal
}

// removal remembers what was in scope before a command, to explain errors.
type removal struct {
	before  []field
	command string
	earlier *removal
}

// scopeOf shows columns under their own names.
func scopeOf(columns ...*plan.Column) scope {
	var s scope
	for _, column := range columns {
		s.fields = append(s.fields, field{name: column.Name, column: column})
	}
	return s
}

func (s *scope) noteRemovals(before scope, by syntax.Command) {
	command := strings.ToLower(reflect.TypeOf(by).Elem().Name())
	s.removed = &removal{before: before.fields, command: command, earlier: before.removed}
}

func (s *scope) removedBy(name string) (string, bool) {
	for r := s.removed; r != nil; r = r.earlier {
		if indexOf(r.before, name) >= 0 {
			return r.command, true
		}
	}
	return "", false
}

// indexOf prefers a visible field to a hidden one.
func indexOf(fields []field, name string) int {
	found := -1
	for i := range fields {
		if fields[i].name == name && (found < 0 || (fields[found].hidden && !fields[i].hidden)) {
			found = i
		}
	}
	return found
}

func (s *scope) visible() []field { return s.where(func(f field) bool { return !f.hidden }) }

// under returns the hidden paths inside the object called parent.
func (s *scope) under(parent string) []field {
	return s.where(func(f field) bool { return f.isUnder(parent) })
}

func (s *scope) where(keep func(field) bool) []field {
	var kept []field
	for _, f := range s.fields {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (s *scope) names() []string {
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = f.name
	}
	return names
}

// set names a column: in place if the name is shown already, else at the end.
// The paths inside an object that had the name go away.
func (s *scope) set(name string, column *plan.Column) {
	s.fields = s.where(func(f field) bool { return !f.isUnder(name) && (f.name != name || !f.hidden) })
	if i := indexOf(s.fields, name); i >= 0 {
		s.fields[i].column = column
	} else {
		s.fields = append(s.fields, field{name: name, column: column})
	}
}

// remove drops a name and the paths inside it.
func (s *scope) remove(name string) {
	s.fields = s.where(func(f field) bool { return f.name != name && !f.isUnder(name) })
}

// qualify lets every field be written as qualifier.name.
func (s *scope) qualify(qualifier string) {
	s.fields = slices.Clone(s.fields)
	for i, f := range s.fields {
		s.fields[i].qualifiers = append(slices.Clip(f.qualifiers), qualifier)
	}
}

// find looks a name up as it is, then as qualifier.name.
func (s *scope) find(name string) (field, bool) {
	if i := indexOf(s.fields, name); i >= 0 {
		return s.fields[i], true
	}
	for _, f := range s.fields {
		if prefix, ok := strings.CutSuffix(name, f.name); ok && strings.HasSuffix(prefix, ".") &&
			slices.Contains(f.qualifiers, prefix[:len(prefix)-1]) {
			return f, true
		}
	}
	return field{}, false
}
