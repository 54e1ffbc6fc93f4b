package schema

import (
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// IsInferred reports whether some index's mapping of the field is only inferred, so that
// _source alone does not tell its values.
func (f *Field) IsInferred() bool {
	return slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return m.Inferred })
}

// isFetched reports whether hits should also hold the field as its own cluster reads it.
func (f *Field) isFetched() bool {
	return f.isScalar() && f.Type != value.Binary && !f.SubField && f.NestedIn == "" && f.IsInferred()
}

// fetchedCell takes the cluster's reading of a date, and of what _source lacks, as it does an alias.
func (d *Decoder) fetchedCell(f *Field, stored func(*hit) value.Value) func(*hit) value.Value {
	request, isDate := map[string]string{"field": f.Path}, f.Type.IsTemporal()
	if isDate {
		request["format"] = "strict_date_optional_time_nanos"
	}
	d.fetched, d.hitKeys = append(d.fetched, request), append(d.hitKeys, "fields")
	member := gjson.Escape(f.Path)
	return func(h *hit) value.Value {
		own := stored(h)
		if !isDate && !own.IsNull() {
			return own
		}
		found := gjson.Get(h.fields, member)
		if !found.Exists() {
			return own
		}
		values := f.Decode(found)
		switch {
		case own.Kind() == value.Array:
			return own.WithItems(values.Items())
		case len(values.Items()) == 1:
			return values.Items()[0]
		}
		return values
	}
}
