package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// wanted is a tree of the paths to take from _source. The value at a leaf is read
// whole, and everything outside the tree is skipped.
type wanted struct {
	children map[string]*wanted // nil at a leaf
	field    *Field             // nil if unmapped
	slot     int                // of a leaf, in document.slots
	// longer is, at a scalar leaf, the tree of the fields whose names go on from its own.
	longer *wanted
}

// document reads one hit after another.
type document struct {
	scanner
	index string // of the hit, which decides between a field's mappings
	slots []value.Value
	// needsFullSource is for Page.NeedsFullSource.
	needsFullSource bool
}

// pick takes what is wanted under an inner node from the next value.
func (d *document) pick(w *wanted, fansOut bool) {
	switch d.peek() {
	case '{':
		for d.pos++; d.more(); {
			d.pickMember(w, d.key(), fansOut)
		}
	case '[':
		for d.pos++; d.more(); {
			d.pick(w, true)
		}
	default:
		d.skip()
	}
}

// pickMember follows a key, which may be a dotted path itself.
func (d *document) pickMember(w *wanted, key string, fansOut bool) {
	name, rest, dotted := strings.Cut(key, ".")
	switch w = w.children[name]; {
	case w == nil:
		d.skip()
	case w.children != nil && dotted:
		d.pickMember(w, rest, fansOut)
	case w.children != nil:
		d.pick(w, fansOut)
	case dotted && w.longer != nil:
		d.pickMember(w.longer, rest, fansOut)
	case !dotted:
		d.keep(w.slot, d.read(w.field), fansOut)
	case malformed(rest), w.field.isScalar():
		d.skip()
	default:
		d.keep(w.slot, value.OfStruct([]value.Member{d.member(w.field, rest)}), fansOut)
	}
}

func (d *document) keep(slot int, v value.Value, fansOut bool) {
	if !fansOut {
		d.slots[slot] = combine(d.slots[slot], v)
		return
	}
	var items []value.Value
	if before := d.slots[slot]; before.IsFanOut() {
		items = before.Items()
	} else {
		items = slices.Collect(before.Elements())
	}
	if items = slices.AppendSeq(items, v.Elements()); len(items) > 0 {
		d.slots[slot] = value.OfFanOut(items)
	}
}

// Decode converts one value of _source, as the field's first mapping reads it.
func (f *Field) Decode(source gjson.Result) value.Value {
	d := document{scanner: scanner{text: source.Raw}}
	return d.read(f)
}

// read converts the next value to a field's type, or by its own if f is nil.
func (d *document) read(f *Field) value.Value {
	if f == nil {
		return d.readAs(nil, readUntyped)
	}
	i := f.mappingIn(d.index)
	if f.Mappings[i].Type == "geo_point" {
		return geoPoints(d.read(nil))
	}
	v := d.readAs(f, f.readers[i])
	if v.Kind() == value.Struct && f.Mappings[i].Type == "nested" {
		return value.OfArray([]value.Value{v})
	}
	return v
}

func (d *document) readAs(f *Field, read scalarReader) value.Value {
	switch d.peek() {
	case '{':
		if f != nil && f.Type != value.Struct && f.Type != value.Array && f.Type != value.Dynamic {
			d.skip()
			return value.Null
		}
		return d.readObject(f)
	case '[':
		var items []value.Value
		for d.pos++; d.more(); {
			items = append(items, d.readAs(f, read))
		}
		return value.OfArray(items)
	}
	text, quoted := d.scalar()
	if !quoted && (text == "null" || text == "") {
		return value.Null
	}
	if !quoted && f != nil && f.Type == value.String && strings.Contains(text, ".") {
		d.needsFullSource = true
	}
	return read(text, quoted)
}

func (d *document) readObject(f *Field) value.Value {
	var members []value.Member
	expanded := false
	for d.pos++; d.more(); {
		key := d.key()
		if malformed(key) {
			d.skip()
			members = append(members, value.Member{Name: key})
			continue
		}
		// Only the expansion of a dotted key can repeat a name.
		m := d.member(f, key)
		if expanded = expanded || m.Name != key; expanded {
			members = withMember(members, m)
		} else {
			members = append(members, m)
		}
	}
	return value.OfStruct(members)
}

// member reads the value of a key, and expands a dotted key into structs.
func (d *document) member(parent *Field, key string) value.Member {
	name, rest, dotted := strings.Cut(key, ".")
	var f *Field
	if parent != nil {
		f = parent.byName[name]
	}
	if dotted {
		return value.Member{Name: name, Value: value.OfStruct([]value.Member{d.member(f, rest)})}
	}
	if f != nil && f.Type.IsTemporal() && f.IsInferred() {
		f = nil // as it was written, since its format is unknown
	}
	return value.Member{Name: name, Value: d.read(f)}
}

// malformed is true for a key with an empty segment, which no path can name.
func malformed(key string) bool {
	return key == "" || key[0] == '.' || key[len(key)-1] == '.' || strings.Contains(key, "..")
}

func withMember(members []value.Member, m value.Member) []value.Member {
	i := slices.IndexFunc(members, func(other value.Member) bool { return other.Name == m.Name })
	if i < 0 {
		return append(members, m)
	}
	members[i].Value = combine(members[i].Value, m.Value)
	return members
}

// combine joins what a document says twice about one path, as the index does.
func combine(a, b value.Value) value.Value {
	switch {
	case a.IsNull():
		return b
	case b.IsNull():
		return a
	case a.Kind() == value.Struct && b.Kind() == value.Struct:
		members := slices.Clone(a.Members())
		for _, m := range b.Members() {
			members = withMember(members, m)
		}
		return value.OfStruct(members)
	}
	return value.OfFanOut(slices.AppendSeq(slices.Collect(a.Elements()), b.Elements()))
}

// unmappedLeaves appends the values under v that no mapping has and whose paths
// match pattern.
func (t *Table) unmappedLeaves(found []value.Member, pattern, path string, v value.Value) []value.Member {
	if strings.HasPrefix(path, Reserved) {
		return found
	}
	if v.Kind() == value.Struct {
		for _, m := range v.Members() {
			found = t.unmappedLeaves(found, pattern, childOf(path, m.Name), m.Value)
		}
		return found
	}
	if v.IsNull() || t.byPath[path] != nil || !value.MatchesPattern(pattern, path) {
		return found
	}
	return append(found, value.Member{Name: path, Value: v})
}

// isScalar reports whether a field is mapped and has no members. In a mapping without
// subobjects, a.b may stand beside such an a.
func (f *Field) isScalar() bool {
	return f != nil && f.Type != value.Struct && f.Type != value.Array && f.Type != value.Dynamic && f.Type != value.GeoPoint
}
