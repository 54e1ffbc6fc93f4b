// Package schema merges the mappings of a source's indices into one table, and
// reads documents as that table's values.
package schema

import (
	"strings"

	"pplproxy/internal/value"
)

// Table is what the mappings say about one source. It is immutable.
type Table struct {
	Cluster string   // a configured cluster's name; empty for the upstream
	Pattern string   // the comma-separated names that searches are sent to
	Indices []string // the concrete indices, sorted
	// Fields are the top-level ones, in the order a result shows them.
	Fields []*Field

	all    []*Field
	byPath map[string]*Field
	// open holds the paths, "" for the root, under which unmapped names may be in _source.
	open map[string]bool
}

// Field is one mapped path, merged over the indices.
type Field struct {
	Path string
	Type value.Type
	// Mappings has one entry per distinct way in which the indices map the path.
	Mappings []Mapping
	// Everywhere is false if some index does not map the path.
	Everywhere bool
	Children   []*Field
	// NestedIn is the path of the innermost nested field above this one.
	NestedIn string
	// AliasOf is the path whose values an alias field has.
	AliasOf string
	// Meta marks _id, _index and the others that are not in _source.
	Meta bool
}

// Mapping is how an index stores a field.
type Mapping struct {
	Type   string // as the cluster names it: keyword, text, long, ...
	Format string // of a date
	// Keyword is the term-level form of a keyword field or of a text field's
	// keyword sub-field: the path to query. It is empty if there is none.
	Keyword     string
	IgnoreAbove int // of Keyword; 0 for no limit
	// Rewritten is set where the index holds other values than _source does,
	// through a normalizer, null_value or copy_to.
	Rewritten          bool
	Indexed, DocValues bool
}

// Field returns the field at a dotted path, or nil if no index maps it.
func (t *Table) Field(path string) *Field { return t.byPath[path] }

// All lists every field, parents before their children, metadata last.
func (t *Table) All() []*Field { return t.all }

// MayHold reports whether a mapping lets an unmapped path be in _source.
func (t *Table) MayHold(path string) bool {
	for {
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
		if t.open[path] {
			return true
		}
		if path == "" || t.byPath[path] != nil {
			return false
		}
	}
}

// Uniform returns the field's mapping if all indices that map it agree.
func (f *Field) Uniform() (Mapping, bool) { return f.Mappings[0], len(f.Mappings) == 1 }

// Name returns the last segment of the path.
func (f *Field) Name() string { return f.Path[strings.LastIndexByte(f.Path, '.')+1:] }

func (t *Table) String() string {
	if t.Cluster == "" {
		return t.Pattern
	}
	return t.Cluster + ":" + t.Pattern
}
