package schema

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// draft is a mapping while it is being parsed.
type draft struct {
	paths    []string // parents first
	mappings map[string]*property
	open     map[string]bool
	// ignoreAbove is that of a keyword that names none.
	ignoreAbove int
	// lenient and coerces are the index's defaults for ignore_malformed and coerce.
	lenient, coerces bool
}

type property struct {
	Mapping
	path string
	// definition is a hash of the JSON that maps a field without properties.
	definition uint64
	nestedIn   string
	subField   bool
}

// logsIgnoreAbove is the default of Elasticsearch's logsdb mode.
const logsIgnoreAbove = 8191

func parseDraft(body, settings gjson.Result) *draft {
	l := &draft{mappings: map[string]*property{}, open: map[string]bool{}}
	if l.ignoreAbove = int(settings.Get("mapping.ignore_above").Int()); l.ignoreAbove == 0 && settings.Get("mode").Str == "logsdb" {
		l.ignoreAbove = logsIgnoreAbove
	}
	l.lenient, l.coerces = settings.Get("mapping.ignore_malformed").Bool(), settings.Get("mapping.coerce").String() != "false"
	var copiedTo []string
	// Under this setting, Elasticsearch leaves the fields beyond its limit unmapped.
	root := dynamism{everOpen: settings.Get("mapping.total_fields.ignore_dynamic_beyond_limit").Exists()}
	l.addObject("", "", body, root, &copiedTo)
	stored := storedIn(body.Get("_source"))
	for _, path := range l.paths {
		p := l.mappings[path]
		source := cmp.Or(p.Source, path)
		if p.Type == "alias" {
			continue
		}
		p.Rewritten = p.Rewritten || slices.Contains(copiedTo, source)
		if !stored(source) && p.Origin == InSource && p.Type != "object" {
			p.leaveSource()
		}
	}
	l.addScripted(body.Get("derived"))
	l.addScripted(body.Get("runtime"))
	for _, path := range l.paths {
		p := l.mappings[path]
		if target := l.mappings[p.Source]; p.Type == "alias" && target != nil {
			source := cmp.Or(target.Source, p.Source)
			p.Mapping, p.nestedIn = target.Mapping, target.nestedIn
			p.Source = source
		}
	}
	return l
}

// leaveSource reads a field that _source lacks from its doc values, if it has any.
func (p *property) leaveSource() {
	p.Origin = InDocValues
	switch of := p.ValueType(); {
	case p.nestedIn != "", !p.DocValues, p.IsText() && p.Keyword == "", of == value.Struct, of == value.Array, of == value.Dynamic,
		of == value.Binary, of == value.GeoPoint, of == value.String && p.Keyword == "":
		p.Origin, p.Rewritten = Nowhere, true
	}
}

// addScripted adds derived or runtime fields. One that has a mapped field's name takes its place.
func (l *draft) addScripted(section gjson.Result) {
	for name, definition := range section.ForEach {
		m := Mapping{Type: definition.Get("type").Str, Origin: InScript, Rewritten: true}
		if p := l.mappings[name.Str]; p != nil && !definition.Get("script").Exists() {
			p.Rewritten = true // the value is still that of _source, but searches do not see it so
		} else if p != nil {
			p.Mapping = m
		} else if of := m.ValueType(); of != value.Struct && of != value.Dynamic && of != value.GeoPoint {
			l.add(name.Str, &property{Mapping: m})
		}
	}
}

func (l *draft) add(path string, p *property) {
	l.paths, l.mappings[path], p.path = append(l.paths, path), p, path
}

// dynamism is how an object treats fields that it does not map.
type dynamism struct {
	// open is set if they stay unmapped.
	open bool
	// everOpen is set if they may have at some time. A mapping can change its "dynamic", but never drop it.
	everOpen bool
}

func (l *draft) addObject(parent, nestedIn string, body gjson.Result, takes dynamism, copiedTo *[]string) {
	kind := body.Get("type").Str
	if dynamic := body.Get("dynamic"); dynamic.Exists() {
		takes = dynamism{open: strings.HasPrefix(dynamic.String(), "false") || dynamic.Str == "runtime", everOpen: true}
	}
	disabled := body.Get("enabled").Type == gjson.False
	if takes.open || disabled || kind == "flat_object" || kind == "flattened" {
		l.open[parent] = true
	}
	if kind == "nested" {
		nestedIn = parent
	}
	for name, definition := range body.Get("properties").ForEach {
		path := childOf(parent, name.Str)
		if strings.HasPrefix(path, Reserved) {
			continue
		}
		p := &property{Mapping: l.parseMapping(path, definition), nestedIn: nestedIn}
		p.Rewritten = p.Rewritten || disabled
		p.Late = takes.everOpen
		if p.Type != "object" && p.Type != "nested" {
			p.definition = maphash.String(seed, definition.Raw)
		}
		l.add(path, p)
		for _, target := range definition.Get("copy_to").Array() {
			*copiedTo = append(*copiedTo, target.Str)
		}
		for name, definition := range definition.Get("fields").ForEach {
			sub := &property{Mapping: l.parseMapping(path+"."+name.Str, definition), nestedIn: nestedIn, subField: true}
			sub.Source = path
			// Any mapping takes a new sub-field. For a keyword, the text beside it shows which documents are older.
			sub.Late = takes.everOpen || !p.IsText() || sub.Type != "keyword"
			l.add(path+"."+name.Str, sub)
			p.adoptKeyword(sub.Mapping)
		}
		if of := p.ValueType(); of == value.Struct || of == value.Array {
			l.addObject(path, nestedIn, definition, takes, copiedTo)
		}
	}
}

// adoptKeyword makes a text field use the sub-field that holds most of its values whole.
func (m *Mapping) adoptKeyword(sub Mapping) {
	if !m.IsText() || sub.Type != "keyword" || !sub.Indexed || !sub.DocValues || sub.Rewritten {
		return
	}
	if m.Keyword == "" || (m.IgnoreAbove > 0 && (sub.IgnoreAbove == 0 || sub.IgnoreAbove > m.IgnoreAbove)) {
		m.Keyword, m.IgnoreAbove = sub.Keyword, sub.IgnoreAbove
	}
}

func (l *draft) parseMapping(path string, definition gjson.Result) Mapping {
	m := Mapping{Type: "object", Indexed: true, DocValues: true}
	coerces, lenient := l.coerces, l.lenient
	for key, v := range definition.ForEach {
		switch key.Str {
		case "type":
			m.Type = v.Str
		case "analyzer":
			m.Analyzer = v.Str
		case "format":
			m.Format = v.Str
		case "path":
			m.Source = v.Str
		case "index":
			m.Indexed = v.Bool()
		case "doc_values":
			m.DocValues = v.Bool()
		case "normalizer":
			m.Rewritten, m.Normalized = true, true
		case "null_value":
			m.Rewritten = true
		case "value":
			m.Constant, m.Origin = v.String(), InMapping
		case "ignore_malformed":
			lenient = v.Bool()
		case "search_analyzer":
			m.SearchAnalyzer = true
		case "fielddata":
			m.Fielddata = v.Bool()
		case "inferred":
			m.Inferred = true
		case "coerce":
			coerces = v.Bool()
		case "scaling_factor":
			m.Scale = v.Float()
		case "ignore_above":
			m.IgnoreAbove = int(v.Int())
		}
	}
	if m.Type == "keyword" {
		m.Keyword, m.IgnoreAbove = path, cmp.Or(m.IgnoreAbove, l.ignoreAbove)
	}
	of := m.ValueType()
	m.Lenient = lenient && (of.IsNumeric() || of.IsTemporal() || of == value.IP || of == value.Boolean || of == value.GeoPoint)
	// A constant is indexed for documents that do not have it.
	m.Rewritten = m.Rewritten || (m.Lenient && !coerces) || m.Type == "constant_keyword"
	return m
}

// storedIn returns the test of whether a mapping's _source section keeps a path.
func storedIn(source gjson.Result) func(path string) bool {
	includes, excludes := source.Get("includes").Array(), source.Get("excludes").Array()
	enabled := source.Get("enabled").Type != gjson.False
	return func(path string) bool {
		covers := func(pattern gjson.Result) bool {
			return value.MatchesPattern(pattern.Str, path) || value.MatchesPattern(pattern.Str+".*", path)
		}
		return enabled && (len(includes) == 0 || slices.ContainsFunc(includes, covers)) && !slices.ContainsFunc(excludes, covers)
	}
}

var mappedTypes = map[string]value.Type{
	"keyword": value.String, "text": value.String, "match_only_text": value.String, "wildcard": value.String,
	"constant_keyword": value.String, "search_as_you_type": value.String, "version": value.String,
	"boolean": value.Boolean, "byte": value.TinyInt, "short": value.SmallInt, "integer": value.Int,
	"long": value.Long, "unsigned_long": value.Long, "half_float": value.Float, "float": value.Float,
	"scaled_float": value.Double, "double": value.Double, "ip": value.IP, "geo_point": value.GeoPoint,
	"binary": value.Binary, "object": value.Struct, "flat_object": value.Struct, "flattened": value.Struct,
	"nested": value.Array, "knn_vector": value.Array, "dense_vector": value.Array,
}

// ValueType is the type of the field's values in an index that maps it so. It is
// Dynamic for what PPL has no type for, such as shapes and ranges.
func (m Mapping) ValueType() value.Type {
	if m.IsDate() {
		return dateFormatOf(m.Format).of
	}
	return cmp.Or(mappedTypes[m.Type], value.Dynamic)
}

// IsText reports whether the field itself is indexed as analysed words.
func (m Mapping) IsText() bool { return m.Type == "text" || m.Type == "match_only_text" }

// IsDate reports whether the field is indexed as an instant.
func (m Mapping) IsDate() bool { return m.Type == "date" || m.Type == "date_nanos" }

// Rounded reports whether the index holds the field's values with less precision
// than they are read with.
func (m Mapping) Rounded() bool {
	return m.Type == "half_float" || m.Type == "scaled_float"
}
