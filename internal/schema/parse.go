package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

var metaFields = []struct {
	name string
	of   value.Type
}{
	{"_id", value.String}, {"_index", value.String}, {"_routing", value.String},
	{"_score", value.Float}, {"_maxscore", value.Float}, {"_sort", value.Long},
}

func isMeta(path string) bool {
	for _, meta := range metaFields {
		if meta.name == path {
			return true
		}
	}
	return false
}

// Parse merges the reply of GET /pattern/_mapping.
func Parse(cluster, pattern, reply string) *Table {
	var indices []Index
	for name, body := range gjson.Parse(reply).ForEach {
		settings := ParseSettings(body.Get("settings.index"))
		indices = append(indices, Index{Name: name.Str, Layout: ParseLayout(body.Get("mappings"), settings), Settings: settings})
	}
	return Merge(cluster, pattern, indices)
}

// Rough sizes in memory.
const propertySize, fieldSize, nameSize = 12, 800, 16

// sharing is a layout with the indices that have it.
type sharing struct {
	*Layout
	indices []string
}

// Merge makes one table of some indices.
func Merge(cluster, pattern string, indices []Index) *Table {
	t := &Table{
		Cluster: cluster, Pattern: pattern, Written: pattern,
		root: &Field{}, byPath: map[string]*Field{}, open: map[string]bool{}, byName: map[string]Index{},
	}
	var layouts []*sharing
	byLayout := map[*Layout]*sharing{}
	for _, index := range slices.SortedFunc(slices.Values(indices), func(a, b Index) int { return strings.Compare(a.Name, b.Name) }) {
		t.Indices, t.byName[index.Name] = append(t.Indices, index.Name), index
		if byLayout[index.Layout] == nil {
			byLayout[index.Layout] = &sharing{Layout: index.Layout}
			layouts = append(layouts, byLayout[index.Layout])
		}
		byLayout[index.Layout].indices = append(byLayout[index.Layout].indices, index.Name)
	}
	var fields []*Field
	for _, l := range layouts {
		t.sourceless = t.sourceless || l.sourceless
		maps.Copy(t.open, l.open)
		for _, p := range l.properties {
			if path := p.Value().path; t.byPath[path] == nil {
				t.byPath[path] = &Field{Path: path, Everywhere: true, SubField: true}
				fields = append(fields, t.byPath[path])
			}
		}
		t.Bytes += int64(len(l.properties)) * propertySize
	}
	for _, f := range fields {
		f.mergeFrom(layouts)
		for i, some := range f.indices {
			if len(some) == len(t.Indices) {
				f.indices[i], some = t.Indices, nil
			}
			t.Bytes += fieldSize + int64(cap(some))*nameSize
		}
		if !f.SubField {
			t.attach(f)
		}
	}
	t.Fields = inJavaMapOrder(slices.DeleteFunc(slices.Clone(t.root.Children), (*Field).hidden))
	for _, meta := range metaFields {
		f := metaField(meta.name, meta.of)
		t.byPath[f.Path], t.all = f, append(t.all, f)
	}
	return t
}

func (t *Table) attach(f *Field) {
	parent := t.byPath[parentOf(f.Path)]
	if parent == nil || parent.isScalar() {
		parent = t.root
	}
	if parent.byName == nil {
		parent.byName = map[string]*Field{}
	}
	parent.byName[strings.TrimPrefix(f.Path, parent.Path+".")] = f
	parent.Children, t.all = append(parent.Children, f), append(t.all, f)
}

// hidden is true for types that PPL cannot work with. They can still be named.
func (f *Field) hidden() bool {
	return !slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return m.ValueType() != value.Dynamic })
}

func (f *Field) mergeFrom(layouts []*sharing) {
	var unmapped []string
	seen, nestingDiffers := false, false
	for _, l := range layouts {
		p, mapped := l.property(f.Path)
		if !mapped {
			f.Everywhere = false
			if l.MayHold(f.Path) {
				unmapped = append(unmapped, l.indices...)
			}
			continue
		}
		nestingDiffers = nestingDiffers || (seen && f.NestedIn != p.nestedIn)
		seen, f.NestedIn, f.SubField = true, cmp.Or(f.NestedIn, p.nestedIn), f.SubField && p.subField
		f.AliasOf = cmp.Or(f.AliasOf, p.Source)
		f.Type = widen(f.Type, p.ValueType())
		f.addMapping(p.Mapping, l.indices)
	}
	if len(unmapped) > 0 {
		f.addMapping(Mapping{Type: Unmapped}, unmapped)
	}
	for i := range f.Mappings {
		// No one query reaches a field that is nested in only some indices.
		f.Mappings[i].Rewritten = f.Mappings[i].Rewritten || nestingDiffers
		slices.Sort(f.indices[i])
		f.readers = append(f.readers, readerOf(f.Mappings[i], f.Type))
	}
}

func (f *Field) addMapping(m Mapping, indices []string) {
	i := slices.Index(f.Mappings, m)
	if i < 0 {
		i, f.Mappings, f.indices = len(f.Mappings), append(f.Mappings, m), append(f.indices, nil)
	}
	f.indices[i] = append(f.indices[i], indices...)
}

// mappingIn returns the position in Mappings of an index's mapping, or else 0.
func (f *Field) mappingIn(index string) int {
	for i := 1; i < len(f.indices); i++ {
		if _, ok := slices.BinarySearch(f.indices[i], index); ok {
			return i
		}
	}
	return 0
}

// widen settles a conflict of types: numbers go to the narrowest type that holds
// both, dates and times to timestamp, and anything else to dynamic.
func widen(a, b value.Type) value.Type {
	widened, ok := value.Widen(a, b)
	switch {
	case !ok:
		return value.Dynamic
	case widened == value.Float && min(a, b).IsInteger():
		return value.Double
	}
	return widened
}

// inJavaMapOrder gives the plugin's column order, that of a java.util.HashMap.
func inJavaMapOrder(fields []*Field) []*Field {
	capacity := uint32(1)
	for float64(capacity) < float64(len(fields))/0.75 {
		capacity *= 2
	}
	bucket := func(f *Field) uint32 {
		var hash uint32
		for _, unit := range utf16.Encode([]rune(f.Path)) {
			hash = 31*hash + uint32(unit)
		}
		return (hash ^ hash>>16) & (capacity - 1)
	}
	return slices.SortedFunc(slices.Values(fields), func(a, b *Field) int {
		return cmp.Or(cmp.Compare(bucket(a), bucket(b)), strings.Compare(a.Path, b.Path))
	})
}
