package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

// need is what must be available at one point of a pipeline. Its methods never
// write to shared memory.
type need struct {
	// Names and Patterns are sorted.
	Names, Patterns []string
	// Shown is set if the result also shows whatever is visible here.
	Shown bool
}

func sortedUnion(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func (n need) plus(other need) need {
	return need{Names: sortedUnion(n.Names, other.Names), Patterns: sortedUnion(n.Patterns, other.Patterns), Shown: n.Shown || other.Shown}
}

func needOf(refs ...*syntax.FieldRef) need {
	var n need
	for _, ref := range refs {
		if ref.Wildcard {
			n.Patterns = append(n.Patterns, ref.Name)
		} else {
			n.Names = append(n.Names, ref.Name)
		}
	}
	return n.plus(need{})
}

// within reports whether path is parent or lies inside it.
func within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.')
}

// minus drops the names that a command defines, and the paths inside them.
func (n need) minus(defined ...string) need {
	return n.outside(setOfNames(defined))
}

func (n need) outside(defined nameSet) need {
	n.Names = slices.DeleteFunc(slices.Clone(n.Names), defined.holds)
	return n
}

// nameSet stands for some names and the paths inside them.
type nameSet map[string]bool

func setOfNames(names []string) nameSet {
	set := make(nameSet, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (s nameSet) holds(path string) bool {
	for parent := range parentsOf(path) {
		if s[parent] {
			return true
		}
	}
	return s[path]
}

// covers reports whether selecting what n lists keeps path.
func (n need) covers(path string) bool {
	for parent := range parentsOf(path) {
		if _, listed := slices.BinarySearch(n.Names, parent); listed {
			return true
		}
	}
	_, listed := slices.BinarySearch(n.Names, path)
	return listed || matchesAny(n.Patterns, path)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return value.MatchesPattern(pattern, name) })
}

// unqualified rewrites qualifier.name as name.
func (n need) unqualified(qualifiers ...string) need {
	n.Names = slices.Clone(n.Names)
	for i, name := range n.Names {
		for _, qualifier := range qualifiers {
			if rest, ok := strings.CutPrefix(name, qualifier+"."); ok && qualifier != "" {
				n.Names[i] = rest
			}
		}
	}
	return n.plus(need{})
}

// list is how explain shows a need.
func (n need) list() []string {
	if n.Shown {
		n = n.plus(need{Patterns: []string{"*"}})
	}
	return append(append([]string{}, n.Names...), n.Patterns...)
}
