// Package schema merges the mappings of a source's indices into one table, and
// reads documents as that table's values.
//
// A mapped field's value is its _source value converted to the mapped type. A
// Mapping says where the index holds something else, so that pushdown can tell
// which queries are exact. Start reading at table.go, then decoder.go.
package schema

import (
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// Table is what the mappings say about one source. It is immutable.
type Table struct {
	Cluster string   // a configured cluster's name; empty for the upstream
	Pattern string   // the comma-separated names that searches are sent to
	Indices []string // the concrete indices, sorted
	// Fields are the top-level ones that a result shows, in its order.
	Fields []*Field
	// Written is the pattern as the query has it.
	Written string
	Extent  Extent
	// IsStandIn is set if the query's time range reaches no index, so that the table has the source's last.
	IsStandIn bool
	View      View
	// Bytes is about what the table takes in memory.
	Bytes int64
	// Overlap is nil unless another table of the source may hold the same documents.
	Overlap *Overlap

	byName map[string]Index
	root   *Field
	all    []*Field
	byPath map[string]*Field
	// open holds the paths, "" for the root, under which unmapped names may be in _source.
	open map[string]bool
	// sourceless is set if some index keeps no _source, and so refuses to filter it.
	sourceless bool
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
	// AliasOf is the path whose values an alias field or a sub-field has.
	AliasOf string
	// SubField marks another way to index a field, such as name.keyword.
	SubField bool
	// Meta marks _id, _index and the others that are not in _source.
	Meta bool

	byName map[string]*Field // Children
	// indices and readers run parallel to Mappings.
	indices [][]string
	readers []scalarReader
}

// Reserved starts the top-level fields in which pplproxy keeps its own data about a
// document. No table has them.
const Reserved = "_pplproxy"

// Unmapped is the Type of the Mapping of an index that does not map a field, but
// may hold it in _source.
const Unmapped = "unmapped"

// Origin is where a field's values are kept.
type Origin uint8

// The origins.
const (
	InSource    Origin = iota
	InDocValues        // _source is disabled, or excludes the field
	InMapping          // a constant_keyword
	InScript           // a derived or runtime field
	Nowhere            // the field can be searched, but not read
)

// Mapping is how an index stores a field.
type Mapping struct {
	Type   string // as the cluster names it: keyword, text, long, ...
	Format string // of a date
	// Keyword is the term-level form of a keyword field or of a text field's
	// keyword sub-field: the path to query. It is empty if there is none.
	Keyword     string
	IgnoreAbove int     // of Keyword; 0 for no limit
	Scale       float64 // the scaling factor of a scaled_float
	// Rewritten is set where the index holds other values than the field has, as
	// through a normalizer, null_value or copy_to.
	Rewritten bool
	// Normalized is set for a keyword with a normalizer.
	Normalized bool
	// Origin says where the values are read from, and Constant is that of a constant_keyword.
	Origin   Origin
	Constant string
	// Late is set where documents may have been written before the field was mapped.
	Late bool
	// Lenient is set where malformed values are in _source and not in the index.
	Lenient            bool
	Indexed, DocValues bool
	// Inferred is set for a remote field, of which little but the type is known. It may
	// be an alias, or a date in any format.
	Inferred bool
	// Analyzer is the one that a text field names, or empty for the index's default.
	Analyzer string
	// SearchAnalyzer is set where a query's text is analysed otherwise than a value.
	SearchAnalyzer bool
	// Fielddata is set for text whose words a script can load into the heap of a node.
	Fielddata bool
	// Source is the path that the values are read from, if not the field's own.
	Source string
}

// Field returns the field at a dotted path, or nil if no index maps it.
func (t *Table) Field(path string) *Field { return t.byPath[path] }

// Index returns one of the table's indices.
func (t *Table) Index(name string) Index { return t.byName[name] }

// Everywhere reports whether all of the table's indices pass a test.
func (t *Table) Everywhere(test func(Index) bool) bool {
	return !slices.ContainsFunc(t.Indices, func(name string) bool { return !test(t.byName[name]) })
}

// MostShards is the largest number of shards in one index, or 0 if the settings are unknown.
func (t *Table) MostShards() (most int) {
	for _, name := range t.Indices {
		if t.byName[name].Identity == "" {
			return 0
		}
		most = max(most, t.byName[name].Shards)
	}
	return most
}

// All lists every field but sub-fields, parents before their children, metadata last.
func (t *Table) All() []*Field { return t.all }

// MayHold reports whether a mapping lets an unmapped path be in _source.
func (t *Table) MayHold(path string) bool {
	for {
		path = parentOf(path)
		if t.open[path] {
			return true
		}
		if path == "" || t.byPath[path] != nil {
			return false
		}
	}
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

func childOf(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// HasMillisecondDates reports whether some index keeps the field's instants to the
// millisecond, while _source may have more digits.
func (f *Field) HasMillisecondDates() bool {
	return slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return m.Type == "date" })
}

// MayBeLate reports whether some documents may have been written before the field was mapped.
// The index then has no value for them, though _source does.
func (f *Field) MayBeLate() bool {
	return slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return m.Late })
}

// IndicesOf lists, sorted, the indices that use Mappings[i].
func (f *Field) IndicesOf(i int) []string { return f.indices[i] }

func (t *Table) String() string {
	if t.Cluster == "" {
		return t.Pattern
	}
	return t.Cluster + ":" + t.Pattern
}

// Identity tells the table from other parts of its source too.
func (t *Table) Identity() string {
	if t.Extent == Filtered {
		return t.String() + " " + strings.Join(t.Indices, ",")
	}
	return t.String()
}

// IsIndexedTime reports whether a range query finds just the field's times in every index.
func (f *Field) IsIndexedTime() bool {
	return f != nil && f.Type == value.Timestamp && f.NestedIn == "" && !strings.ContainsAny(f.Path, "*?") &&
		!slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return !m.IsIndexedTime() })
}

// IsIndexedTime reports whether a range query finds just the times that were written under the mapping.
func (m Mapping) IsIndexedTime() bool {
	return m.IsDate() && m.Indexed && m.DocValues && !m.Rewritten && !m.Lenient && !m.Inferred && m.ValueType() == value.Timestamp
}

// HasSeqNos reports whether every index lets its documents be searched by _seq_no.
func (t *Table) HasSeqNos() bool {
	return t.Everywhere(func(index Index) bool { return !index.NoSeqNo })
}

// Shards is the number of primary shards in all, as far as the settings tell.
func (t *Table) Shards() (shards int) {
	for _, name := range t.Indices {
		shards += t.Index(name).Shards
	}
	return shards
}
