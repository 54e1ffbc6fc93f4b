package translate

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"pplproxy/plan"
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
	// original is the name that follows a qualifier, where a join has renamed the field.
	original string
	// onlyQualified fields lost their bare name in a join.
	onlyQualified bool
	// dynamic fields are read from the data without a mapping to vouch for them.
	dynamic bool
	// sealed objects have no members but the hidden fields under them.
	sealed bool
	// replaced fields only keep a place for as long as the scope has an index.
	replaced bool
	// spread is set on a nameless field that holds many.
	spread *spread
	// heading is set on what a SELECT shows.
	heading *heading
}

// isUnmappedName reports whether f is in scope only because a later command names it.
func (f field) isUnmappedName() bool { return f.dynamic && f.hidden }

// isPath tells what lies inside an object from metadata that a join has prefixed.
func (f field) isPath() bool { return strings.Contains(cmp.Or(f.original, f.name), ".") }

func (f field) isUnder(parent string) bool {
	return f.hidden && len(f.name) > len(parent) && f.name[len(parent)] == '.' && strings.HasPrefix(f.name, parent)
}

// scope is the fields at one point of a pipeline, in result order. Its methods
// never write to shared memory, so a copy is independent.
type scope struct {
	fields  []field
	removed *removal
	// closedBy is the last command that kept only the fields it names.
	closedBy string
	// index is set only while some commands are bound.
	index *scopeIndex
}

// removal remembers the names that a command removed or moved, to explain errors.
type removal struct {
	names   []string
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

func (s *scope) noteRemovals(before scope, by syntax.Command, closes bool) {
	command := strings.ToLower(reflect.TypeOf(by).Elem().Name())
	s.removed = &removal{command: command, earlier: before.removed}
	rest := s.fields
	for _, f := range before.fields {
		if len(rest) > 0 && rest[0].name == f.name {
			rest = rest[1:]
		} else {
			s.removed.names = append(s.removed.names, f.name)
		}
	}
	s.closedBy = before.closedBy
	if closes {
		s.closedBy = command
	} else {
		s.excludeRemoved(before)
	}
}

func (s *scope) removedBy(name string) (string, bool) {
	for r := s.removed; r != nil; r = r.earlier {
		if slices.Contains(r.names, name) {
			return r.command, true
		}
	}
	return "", false
}

// indexOf prefers a visible field to a hidden one, and that to an unmapped name.
func indexOf(fields []field, name string) int {
	found := -1
	for i := range fields {
		if fields[i].name == name && (found < 0 || fields[i].outranks(fields[found])) {
			found = i
		}
	}
	return found
}

func (f field) outranks(earlier field) bool {
	return (earlier.hidden && !f.hidden) || earlier.isUnmappedName()
}

func (s *scope) indexOf(name string) int {
	if s.index == nil {
		return indexOf(s.fields, name)
	}
	if i, ok := s.index.at[name]; ok {
		return i
	}
	return -1
}

func (s *scope) visible() []field { return s.where(func(f field) bool { return !f.hidden }) }

// under returns the hidden paths inside the object called parent.
func (s *scope) under(parent string) []field {
	if s.index != nil && !s.index.objects[parent] {
		return nil
	}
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
	var names []string
	for _, f := range s.fields {
		if f.spread == nil && !f.isUnmappedName() && !f.onlyQualified && !f.replaced {
			names = append(names, f.name)
		}
	}
	return names
}

// shown returns the fields that become columns of a result.
func (s *scope) shown() []field {
	return s.where(func(f field) bool { return !f.hidden || f.isShownSpread() })
}

func (s *scope) add(fields ...field) { s.fields = slices.Concat(s.fields, fields) }

// set names a column: in place if the name is shown already, else at the end.
// The paths inside an object that had the name go away.
func (s *scope) set(name string, column *plan.Column) {
	s.drop(func(f field) bool { return f.isUnder(name) || (f.name == name && f.hidden) })
	if i := indexOf(s.fields, name); i >= 0 {
		s.fields[i].column, s.fields[i].dynamic, s.fields[i].sealed = column, false, false
	} else {
		s.fields = append(s.fields, field{name: name, column: column})
	}
}

func (s *scope) moveLast(name string) {
	if i := indexOf(s.fields, name); i < len(s.fields)-1 {
		s.fields = slices.Concat(s.fields[:i], s.fields[i+1:], s.fields[i:i+1])
	}
}

// openObjectsAround shows the members of the objects around a mapped path in their
// place, so that a result does not show the path's old value beside its new one.
// An object that a fields command asked for stays whole.
func (s *scope) openObjectsAround(path string) {
	if i := indexOf(s.fields, path); i < 0 || !s.fields[i].hidden || s.fields[i].dynamic || s.closedBy != "" {
		return
	}
	for end, c := range path {
		at := -1
		if c == '.' {
			at = indexOf(s.fields, path[:end])
		}
		if at < 0 || s.fields[at].hidden {
			continue
		}
		isMember := func(f field) bool {
			return f.isUnder(path[:end]) && !f.dynamic && f.name != path && !strings.Contains(f.name[end+1:], ".")
		}
		members, object := s.where(isMember), s.fields[at]
		for i := range members {
			members[i].hidden = false
		}
		object.hidden = true
		before, after := scope{fields: s.fields[:at]}, scope{fields: s.fields[at+1:]}
		others := func(f field) bool { return !isMember(f) }
		s.fields = slices.Concat(before.where(others), members, []field{object}, after.where(others))
	}
}

// remove drops a name and the paths inside it.
func (s *scope) remove(name string) {
	s.drop(func(f field) bool { return f.name == name || f.isUnder(name) })
}

// drop leaves a copy of the other fields, with room for one more.
func (s *scope) drop(gone func(field) bool) {
	s.fields = slices.DeleteFunc(append(make([]field, 0, len(s.fields)+1), s.fields...), gone)
}

// qualify lets every field be written as qualifier.name.
func (s *scope) qualify(qualifier string) {
	if qualifier == "" {
		return
	}
	s.fields = slices.Clone(s.fields)
	for i, f := range s.fields {
		s.fields[i].qualifiers = append(slices.Clip(f.qualifiers), qualifier)
	}
}

// find looks a name up as it is, then as qualifier.name. Unmapped names come last.
func (s *scope) find(name string) (field, bool) {
	best, found := field{}, false
	if i := s.indexOf(name); i >= 0 {
		best, found = s.fields[i], true
	}
	if (found && !best.isUnmappedName()) || !strings.Contains(name, ".") || (s.index != nil && !s.index.mayBeQualified(name)) {
		return best, found
	}
	for _, f := range s.fields {
		if (!found || (best.isUnmappedName() && !f.isUnmappedName())) && f.answersTo(name) {
			best, found = f, true
		}
	}
	return best, found
}

// answersTo reports whether name is the field's own behind one of its qualifiers.
func (f field) answersTo(name string) bool {
	own := f.name
	if f.original != "" && strings.HasSuffix(f.name, "."+f.original) {
		own = f.original
	}
	prefix, ok := strings.CutSuffix(name, own)
	return ok && f.spread == nil && strings.HasSuffix(prefix, ".") && slices.Contains(f.qualifiers, prefix[:len(prefix)-1])
}
