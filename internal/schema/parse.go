package schema

import (
	"cmp"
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
	t := &Table{Cluster: cluster, Pattern: pattern, byPath: map[string]*Field{}, open: map[string]bool{}}
	root, seenIn := &Field{}, map[*Field]int{}
	for index, body := range gjson.Parse(reply).ForEach {
		t.Indices = append(t.Indices, index.Str)
		t.addObject(root, body.Get("mappings"), false, seenIn)
	}
	slices.Sort(t.Indices)
	for _, f := range t.all {
		f.Everywhere = seenIn[f] == len(t.Indices)
		if target := t.byPath[f.AliasOf]; target != nil {
			f.Type, f.Mappings, f.NestedIn = target.Type, target.Mappings, target.NestedIn
		}
	}
	t.Fields = inJavaMapOrder(root.Children)
	for _, meta := range metaFields {
		t.add(&Field{Path: meta.name, Type: meta.of, Mappings: []Mapping{{Type: meta.name}}, Everywhere: true, Meta: true})
	}
	return t
}

func (t *Table) add(f *Field) {
	t.byPath[f.Path] = f
	t.all = append(t.all, f)
}

func (t *Table) addObject(parent *Field, body gjson.Result, open bool, seenIn map[*Field]int) {
	kind := body.Get("type").Str
	if dynamic := body.Get("dynamic"); dynamic.Exists() {
		open = strings.HasPrefix(dynamic.String(), "false") || dynamic.Str == "runtime"
	}
	if open || body.Get("enabled").Type == gjson.False || kind == "flat_object" || kind == "flattened" {
		t.open[parent.Path] = true
	}
	for name, property := range body.Get("properties").ForEach {
		path := strings.TrimPrefix(parent.Path+"."+name.Str, ".")
		f := t.byPath[path]
		if f == nil {
			f = &Field{Path: path, NestedIn: parent.NestedIn, AliasOf: property.Get("path").Str}
			if kind == "nested" {
				f.NestedIn = parent.Path
			}
			parent.Children = append(parent.Children, f)
			t.add(f)
		}
		seenIn[f]++
		f.addMapping(parseMapping(path, property))
		if of := typeOf(parseMapping(path, property)); of == value.Struct || of == value.Array {
			t.addObject(f, property, open, seenIn)
		}
	}
}

// addMapping widens conflicting types: numbers to the widest, dates and times to
// timestamp, and anything else to dynamic.
func (f *Field) addMapping(m Mapping) {
	if slices.Contains(f.Mappings, m) {
		return
	}
	f.Mappings = append(f.Mappings, m)
	var ok bool
	if f.Type, ok = value.Widen(f.Type, typeOf(m)); !ok {
		f.Type = value.Dynamic
	}
}

func parseMapping(path string, property gjson.Result) Mapping {
	m := Mapping{
		Type:      cmp.Or(property.Get("type").Str, "object"),
		Format:    property.Get("format").Str,
		Indexed:   property.Get("index").Type != gjson.False,
		DocValues: property.Get("doc_values").Type != gjson.False,
		Rewritten: property.Get("normalizer").Exists() || property.Get("null_value").Exists(),
	}
	if m.Type == "keyword" {
		m.Keyword, m.IgnoreAbove = path, int(property.Get("ignore_above").Int())
	}
	for name, sub := range property.Get("fields").ForEach {
		keyword := parseMapping(path+"."+name.Str, sub)
		if m.Keyword == "" && typeOf(m) == value.String && keyword.Indexed && keyword.DocValues && !keyword.Rewritten {
			m.Keyword, m.IgnoreAbove = keyword.Keyword, keyword.IgnoreAbove
		}
	}
	return m
}

var mappedTypes = map[string]value.Type{
	"keyword": value.String, "text": value.String, "match_only_text": value.String, "wildcard": value.String,
	"constant_keyword": value.String, "boolean": value.Boolean, "byte": value.TinyInt, "short": value.SmallInt,
	"integer": value.Int, "long": value.Long, "half_float": value.Float, "float": value.Float,
	"scaled_float": value.Double, "double": value.Double, "date": value.Timestamp, "date_nanos": value.Timestamp,
	"ip": value.IP, "geo_point": value.GeoPoint, "binary": value.Binary, "object": value.Struct,
	"flat_object": value.Struct, "flattened": value.Struct, "nested": value.Array,
}

func typeOf(m Mapping) value.Type { return cmp.Or(mappedTypes[m.Type], value.Dynamic) }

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
