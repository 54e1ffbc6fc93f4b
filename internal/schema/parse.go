package schema

import (
	"cmp"
	"crypto/sha256"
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

// Parse merges the reply of GET /pattern/_mapping.
func Parse(cluster, pattern, reply string) *Table {
	t := &Table{Cluster: cluster, Pattern: pattern, root: &Field{}, byPath: map[string]*Field{}, open: map[string]bool{}}
	t.Meta, t.Digests = map[string]string{}, map[string]string{}
	for index, body := range gjson.Parse(reply).ForEach {
		digest := sha256.Sum256([]byte(body.Raw))
		t.Digests[index.Str] = string(digest[:])
	}
	layouts := parseLayouts(reply)
	var fields []*Field
	for _, l := range layouts {
		t.Indices = append(t.Indices, l.indices...)
		for _, index := range l.indices {
			if l.meta != "" {
				t.Meta[index] = l.meta
			}
		}
		t.sourceless = t.sourceless || l.sourceless
		for path := range l.open {
			t.open[path] = true
		}
		for _, path := range l.paths {
			if t.byPath[path] == nil {
				t.byPath[path] = &Field{Path: path, Everywhere: true, SubField: true}
				fields = append(fields, t.byPath[path])
			}
		}
	}
	slices.Sort(t.Indices)
	for _, f := range fields {
		f.mergeFrom(layouts)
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

// parseLayouts parses each distinct mapping once, in the order of index names.
func parseLayouts(reply string) []*layout {
	var indices [][2]string
	for index, body := range gjson.Parse(reply).ForEach {
		indices = append(indices, [2]string{index.Str, body.Raw})
	}
	slices.SortFunc(indices, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	var layouts []*layout
	byText := map[string]*layout{}
	for _, index := range indices {
		l := byText[index[1]]
		if l == nil {
			l = parseLayout(gjson.Get(index[1], "mappings"), gjson.Get(index[1], "settings.index"))
			byText[index[1]], layouts = l, append(layouts, l)
		}
		l.indices = append(l.indices, index[0])
	}
	return layouts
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

func (f *Field) mergeFrom(layouts []*layout) {
	var unmapped []string
	seen, nestingDiffers := false, false
	for _, l := range layouts {
		p := l.mappings[f.Path]
		if p == nil {
			f.Everywhere = false
			if l.mayHold(f.Path) {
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
