package schema

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// Decoder reads chosen paths from search hits.
type Decoder struct {
	table *Table
	paths []string
}

// NewDecoder returns a decoder whose rows have one cell per path.
func (t *Table) NewDecoder(paths []string) *Decoder { return &Decoder{table: t, paths: paths} }

// SourcePaths lists what a search must include of _source.
func (d *Decoder) SourcePaths() []string {
	var paths []string
	for _, path := range d.paths {
		if f := d.table.Field(path); f == nil {
			paths = append(paths, path)
		} else if !f.Meta {
			paths = append(paths, cmp.Or(f.AliasOf, path))
		}
	}
	return paths
}

// Hit decodes one element of hits.hits.
func (d *Decoder) Hit(hit gjson.Result) value.Row {
	source := value.FromJSON(hit.Get("_source"))
	row := make(value.Row, len(d.paths))
	for i, path := range d.paths {
		switch f := d.table.Field(path); {
		case f == nil:
			row[i] = source.At(path)
		case f.Meta:
			row[i] = value.CoerceEach(value.FromJSON(hit.Get(path)), f.Type)
		default:
			row[i] = d.typed(f, source.At(cmp.Or(f.AliasOf, path)))
		}
	}
	return row
}

func (d *Decoder) typed(f *Field, v value.Value) value.Value {
	switch {
	case v.Kind() == value.Array:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = d.typed(f, item)
		}
		return v.WithItems(items)
	case v.Kind() == value.Struct:
		members := make([]value.Member, len(v.Members()))
		for i, m := range v.Members() {
			if members[i] = m; d.table.Field(f.Path+"."+m.Name) != nil {
				members[i].Value = d.typed(d.table.Field(f.Path+"."+m.Name), m.Value)
			}
		}
		return value.OfStruct(members)
	case f.Type == value.Timestamp && v.Kind() == value.Long:
		return value.OfTimestamp(time.UnixMilli(v.Long()))
	}
	return value.CoerceEach(v, f.Type)
}
