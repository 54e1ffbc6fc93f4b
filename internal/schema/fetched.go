package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// IsInferred reports whether some index's mapping of the field is only inferred, so that
// _source alone does not tell its values.
func (f *Field) IsInferred() bool {
	return slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return m.Inferred })
}

// hasInferredTime reports whether the field, or one inside it, is a time whose format is unknown.
func (f *Field) hasInferredTime() bool {
	return (f.Type.IsTemporal() && f.IsInferred()) || slices.ContainsFunc(f.Children, (*Field).hasInferredTime)
}

// Has reports whether some index keeps the values of the field, or of one inside it, at origin.
func (f *Field) Has(origin Origin) bool {
	return slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return m.Origin == origin }) ||
		slices.ContainsFunc(f.Children, func(child *Field) bool { return child.Has(origin) })
}

// IsAllInSource reports whether _source has all of the field's values.
func (f *Field) IsAllInSource() bool {
	return !f.Has(InDocValues) && !f.Has(InMapping) && !f.Has(InScript) && !f.Has(Nowhere)
}

// IsUnreadable reports whether some index has values of the field that no hit can hold.
func (f *Field) IsUnreadable() bool {
	return f.Has(Nowhere) || slices.ContainsFunc(f.Children, (*Field).IsUnreadable) ||
		(len(f.Children) == 0 && f.Has(InDocValues) && f.docValuesPath() == "")
}

// docValuesPath is the one name under which all indices have doc values of the field, or "".
func (f *Field) docValuesPath() string {
	path := cmp.Or(f.Mappings[0].Keyword, f.Path)
	for _, m := range f.Mappings {
		if m.Type != Unmapped && (cmp.Or(m.Keyword, f.Path) != path || !m.DocValues || (m.IsText() && m.Keyword == "") || m.IsDate() != f.Type.IsTemporal()) {
			return ""
		}
	}
	return path
}

// AsNormalized returns a keyword as its normalizer leaves it, or nil if it has none.
func (f *Field) AsNormalized() *Field {
	if !slices.ContainsFunc(f.Mappings, func(m Mapping) bool { return m.Normalized }) || f.NestedIn != "" || f.docValuesPath() == "" {
		return nil
	}
	normalized := *f
	normalized.Mappings = slices.Clone(f.Mappings)
	for i := range normalized.Mappings {
		if m := &normalized.Mappings[i]; m.Normalized {
			m.Origin, m.Rewritten = InDocValues, false
		}
	}
	return &normalized
}

type cell = func(*hit) value.Value

// beyondSource completes stored, which reads a field from _source, with what only the index has.
func (d *Decoder) beyondSource(f *Field, stored cell) cell {
	switch {
	case f.isScalar() && f.Type != value.Binary && !f.SubField && (f.NestedIn == "" || f.Type.IsTemporal()) && f.IsInferred():
		return d.inferredCell(f, stored)
	case f.Type == value.Struct && f.NestedIn == "" && f.hasInferredTime():
		return d.objectCell(f, stored)
	case f.IsAllInSource() || f.NestedIn != "":
		return stored
	case len(f.Children) > 0:
		return d.objectCell(f, stored)
	}
	cells := make([]cell, len(f.Mappings))
	for i, m := range f.Mappings {
		switch {
		case m.Origin == InMapping:
			cells[i] = func(*hit) value.Value { return value.OfString(m.Constant) }
		case m.Origin == InScript:
			cells[i] = d.fetch("fields", f.Path, f, m)
		case m.Origin == InDocValues && f.docValuesPath() != "":
			cells[i] = d.fetch("docvalue_fields", f.docValuesPath(), f, m)
		default:
			cells[i] = stored
		}
	}
	return func(h *hit) value.Value {
		if v := cells[f.mappingIn(h.index)](h); !v.IsNull() {
			return v
		}
		return stored(h) // a value beyond ignore_above has no doc value
	}
}

// objectCell adds to an object the members that _source lacks.
func (d *Decoder) objectCell(f *Field, stored cell) cell {
	for _, child := range f.Children {
		if child.IsAllInSource() && !child.hasInferredTime() {
			continue
		}
		name, object := strings.TrimPrefix(child.Path, f.Path+"."), stored
		member := d.beyondSource(child, func(h *hit) value.Value { return object(h).At(name) })
		stored = func(h *hit) value.Value {
			whole, v := object(h), member(h)
			if v.IsNull() || whole.Kind() == value.Array {
				return whole
			}
			var members []value.Member
			if whole.Kind() == value.Struct {
				members = slices.DeleteFunc(slices.Clone(whole.Members()), func(m value.Member) bool { return m.Name == name })
			}
			return value.OfStruct(append(members, value.Member{Name: name, Value: v}))
		}
	}
	return stored
}

// fetch asks for a field in a section of the search, and reads it from a hit's fields.
func (d *Decoder) fetch(section, path string, f *Field, m Mapping) cell {
	request := map[string]string{"field": path}
	if m.IsDate() {
		request["format"] = "strict_date_optional_time_nanos"
		m.Format = request["format"]
	}
	if !slices.ContainsFunc(d.fetched[section], func(other map[string]string) bool { return other["field"] == path }) {
		d.fetched[section], d.hitKeys = append(d.fetched[section], request), append(d.hitKeys, "fields")
	}
	member, read := gjson.Escape(path), readerOf(m, f.Type)
	return func(h *hit) value.Value {
		var values []value.Value
		for _, item := range gjson.Get(h.fields, member).Array() {
			values = append(values, read(item.String(), item.Type == gjson.String))
		}
		switch len(values) {
		case 0:
			return value.Null
		case 1:
			return values[0]
		}
		return value.OfArray(values)
	}
}

// inferredCell takes the cluster's reading of a date, and of what _source lacks, as it does an alias.
func (d *Decoder) inferredCell(f *Field, stored cell) cell {
	fetched := d.fetch("fields", f.Path, f, f.Mappings[0])
	return func(h *hit) value.Value {
		own := stored(h)
		if !f.Type.IsTemporal() && !own.IsNull() {
			return own
		}
		switch v := fetched(h); {
		case v.IsNull():
			return value.CoerceEach(own, f.Type)
		case own.IsNull() && h.spellsNull(f.Path): // for which the cluster gives the null_value
			return own
		case own.Kind() == value.Array:
			return own.WithItems(slices.Collect(v.Elements()))
		default:
			return v
		}
	}
}

// spellsNull reports whether _source has a path, with only nulls at it.
func (h *hit) spellsNull(path string) bool {
	var nested []string
	for name := range strings.SplitSeq(path, ".") {
		nested = append(nested, gjson.Escape(name))
	}
	return slices.ContainsFunc(gjson.GetMany(h.source, gjson.Escape(path), strings.Join(nested, ".")), func(found gjson.Result) bool {
		return found.Exists() && !slices.ContainsFunc(found.Array(), func(item gjson.Result) bool { return item.Type != gjson.Null })
	})
}
