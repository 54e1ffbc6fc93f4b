package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// Decoder reads chosen paths from search hits. It is safe for concurrent use.
type Decoder struct {
	table *Table
	// cells fill a row from a hit whose _source has been read into slots.
	cells []func(*hit) value.Value
	root  *wanted
	slots int

	sourcePaths []string
	// hitKeys are the members of a hit, beside _source, that the cells need.
	hitKeys   []string
	highlight string
	spreads   bool
	// fetched has the members of a search's fields and docvalue_fields sections.
	fetched map[string][]map[string]string
	// docValues, unless nil, fill the slots in place of _source.
	docValues []docValueSlot
}

// hit is one element of hits.hits.
type hit struct {
	document
	// These are the JSON of the members of those names.
	id, seqNo, routing, score, maxScore, highlight, matched, fields, source, sort string
}

// NewDecoder returns a decoder whose rows have the value at each path.
func (t *Table) NewDecoder(paths []string) *Decoder {
	cells := make([]Cell, len(paths))
	for i, path := range paths {
		cells[i].Path = path
	}
	return t.NewCellDecoder(cells)
}

// NewCellDecoder returns a decoder whose rows have the given cells.
func (t *Table) NewCellDecoder(cells []Cell) *Decoder {
	d := &Decoder{table: t, root: &wanted{children: map[string]*wanted{}}, fetched: map[string][]map[string]string{}}
	var stored []string
	for _, c := range cells {
		if c.Path != "" {
			stored = append(stored, d.sourcesOf(c.Path)...)
		}
	}
	slices.Sort(stored) // an object before the paths in it
	for _, path := range slices.Compact(stored) {
		d.want(path)
	}
	for _, c := range cells {
		d.cells = append(d.cells, d.cell(c))
	}
	return d
}

// sourcesOf returns where in _source a path's values are, for each of its mappings.
func (d *Decoder) sourcesOf(path string) []string {
	f := d.table.Field(path)
	if f == nil {
		return []string{path}
	}
	var sources []string
	for _, m := range f.Mappings {
		if !f.Meta {
			sources = append(sources, cmp.Or(m.Source, path))
		}
	}
	return sources
}

// want adds a path to the tree, unless something that holds it is there.
func (d *Decoder) want(path string) {
	w, walked := d.root, ""
	for name := range strings.SplitSeq(path, ".") {
		if w.children == nil && w.field.isScalar() {
			w.longer = cmp.Or(w.longer, &wanted{children: map[string]*wanted{}})
			w = w.longer
		} else if w.children == nil {
			return
		}
		walked = childOf(walked, name)
		if w.children[name] == nil {
			w.children[name] = &wanted{field: d.table.byPath[walked], children: map[string]*wanted{}}
		}
		// The lat and lon of a point are there only once it is converted.
		if w = w.children[name]; w.children != nil && w.field != nil && w.field.Type == value.GeoPoint {
			break
		}
	}
	w.children, w.slot = nil, d.slots
	d.slots, d.sourcePaths = d.slots+1, append(d.sourcePaths, walked)
}

func (d *Decoder) cell(c Cell) func(*hit) value.Value {
	switch c.Kind {
	case AsWritten:
		return d.writtenCell(c.Path)
	case Normalized:
		return d.beyondSource(d.table.Field(c.Path).AsNormalized(), d.writtenCell(c.Path))
	case SeqNo:
		return d.memberCell("_seq_no", value.Long, func(h *hit) string { return h.seqNo })
	case Match:
		d.hitKeys = append(d.hitKeys, "matched_queries")
		name := strconv.Quote(c.MatchName())
		return func(h *hit) value.Value { return value.OfBool(strings.Contains(h.matched, name)) }
	case Highlight:
		d.highlight = c.Argument
		return d.memberCell("highlight", value.Struct, func(h *hit) string { return h.highlight })
	case Spread:
		d.spreads = true
		return func(h *hit) value.Value {
			whole := document{scanner: scanner{text: h.source}}
			return value.OfStruct(d.table.unmappedLeaves(nil, c.Argument, "", whole.read(nil)))
		}
	}
	return d.storedCell(c.Path)
}

func (d *Decoder) storedCell(path string) func(*hit) value.Value {
	f, written := d.table.Field(path), d.writtenCell(path)
	if f == nil || !f.HasMillisecondDates() {
		return written
	}
	return func(h *hit) value.Value {
		if f.Mappings[f.mappingIn(h.index)].Type == "date" {
			return toMilliseconds(written(h))
		}
		return written(h)
	}
}

func (d *Decoder) writtenCell(path string) func(*hit) value.Value {
	f := d.table.Field(path)
	if f != nil && f.Meta {
		return d.metaCell(path)
	}
	var cells []func(*hit) value.Value
	for _, source := range d.sourcesOf(path) {
		cells = append(cells, d.sourceCell(source))
	}
	switch {
	case f == nil:
		return cells[0]
	case f.AliasOf == "":
		return d.beyondSource(f, cells[0])
	}
	return d.beyondSource(f, func(h *hit) value.Value { return value.CoerceEach(cells[f.mappingIn(h.index)](h), f.Type) })
}

func (d *Decoder) sourceCell(path string) func(*hit) value.Value {
	w := d.root
	for w.children != nil {
		var name string
		name, path, _ = strings.Cut(path, ".")
		if w = w.children[name]; path != "" && w.longer != nil {
			w = w.longer
		}
	}
	if path == "" {
		return func(h *hit) value.Value { return h.slots[w.slot] }
	}
	return func(h *hit) value.Value { return h.slots[w.slot].At(path) }
}

// memberCell reads a member of the hit itself.
func (d *Decoder) memberCell(key string, of value.Type, text func(*hit) string) func(*hit) value.Value {
	d.hitKeys = append(d.hitKeys, key)
	return func(h *hit) value.Value { return value.CoerceEach(value.FromJSON(gjson.Parse(text(h))), of) }
}

func (d *Decoder) metaCell(path string) func(*hit) value.Value {
	switch path {
	case "_id":
		return d.memberCell(path, value.String, func(h *hit) string { return h.id })
	case "_routing":
		return d.memberCell(path, value.String, func(h *hit) string { return h.routing })
	case "_score":
		return d.memberCell(path, value.Float, func(h *hit) string { return h.score })
	case "_maxscore":
		return d.memberCell("_score", value.Float, func(h *hit) string { return h.maxScore })
	case "_index":
		d.hitKeys = append(d.hitKeys, path)
		return func(h *hit) value.Value { return value.OfString(h.index) }
	}
	const pluginsSort = -2 // what the plugin shows as _sort
	return func(*hit) value.Value { return value.OfLong(pluginsSort) }
}

// SourcePaths lists what a search must include of _source.
func (d *Decoder) SourcePaths() []string {
	if d.spreads {
		return []string{"*"}
	}
	return d.sourcePaths
}

// needsAllSource reports whether filtering _source would drop no mapped field.
func (d *Decoder) needsAllSource() bool {
	return d.spreads || (len(d.sourcePaths) > 0 && d.table.sourceless) || (len(d.sourcePaths) > 0 && !d.table.open[""] && !slices.ContainsFunc(d.table.root.Children, func(f *Field) bool {
		w := d.root.children[f.Path]
		return f.AliasOf == "" && (w == nil || w.children != nil)
	}))
}

// Scores reports whether a cell needs the hits' scores.
func (d *Decoder) Scores() bool { return slices.Contains(d.hitKeys, "_score") }

// Request returns the members of a search body, or of top_hits, that make hits
// hold what the decoder needs.
func (d *Decoder) Request() map[string]any {
	if d.docValues != nil {
		return d.docValuesRequest()
	}
	body := map[string]any{"_source": false}
	if d.needsAllSource() {
		body["_source"] = true // filtering costs the node more than sending
	} else if len(d.sourcePaths) > 0 {
		body["_source"] = d.sourcePaths
	}
	for section, fields := range d.fetched {
		body[section] = fields
	}
	if d.highlight != "" {
		body["highlight"] = json.RawMessage(d.highlight)
	}
	if slices.Contains(d.hitKeys, "_seq_no") {
		body["seq_no_primary_term"] = true
	}
	if d.Scores() {
		body["track_scores"] = true
	}
	return body
}

// HitKeys lists the members of a hit that the decoder reads.
func (d *Decoder) HitKeys() []string {
	keys := map[string]bool{"_source": true}
	for _, key := range d.hitKeys {
		keys[key] = true
	}
	if len(d.table.Indices) > 1 {
		keys["_index"] = true
	}
	return slices.Sorted(maps.Keys(keys))
}
