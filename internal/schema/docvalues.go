package schema

import (
	"slices"

	"pplproxy/internal/value"
)

// DocValues names a column of the index, and the type of its field.
type DocValues struct {
	Path string
	Type value.Type
}

// docValueSlot is where the values of one column go.
type docValueSlot struct {
	DocValues
	read scalarReader
}

// NewDocValuesDecoder returns a decoder whose rows have one cell per column, read
// from the index instead of _source. Several values come sorted, and one is no array.
func (t *Table) NewDocValuesDecoder(columns []DocValues) *Decoder {
	d := &Decoder{table: t, root: &wanted{}, hitKeys: []string{"fields"}, docValues: []docValueSlot{}}
	for _, column := range columns {
		slot := slices.IndexFunc(d.docValues, func(s docValueSlot) bool { return s.Path == column.Path })
		if slot < 0 {
			slot, d.slots = d.slots, d.slots+1
			d.docValues = append(d.docValues, docValueSlot{column, ownReader(Mapping{Format: "epoch_millis"}, column.Type)})
		}
		d.cells = append(d.cells, func(h *hit) value.Value { return h.slots[slot] })
	}
	return d
}

func (d *Decoder) docValuesRequest() map[string]any {
	fields := make([]map[string]string, len(d.docValues))
	for i, column := range d.docValues {
		fields[i] = map[string]string{"field": column.Path}
		if column.Type.IsTemporal() {
			fields[i]["format"] = "epoch_millis"
		}
	}
	return map[string]any{"stored_fields": "_none_", "docvalue_fields": fields}
}

// readDocValues reads the fields of a hit into its slots.
func (d *Decoder) readDocValues(h *hit) {
	for in := h.enter('{'); in && h.more(); {
		path := h.key()
		slot := slices.IndexFunc(d.docValues, func(s docValueSlot) bool { return s.Path == path })
		if slot < 0 {
			h.skip()
			continue
		}
		var several []value.Value
		for in, n := h.enter('['), 0; in && h.more(); n++ {
			v := d.docValues[slot].read(h.scalar())
			if n == 1 {
				several = append(several, h.slots[slot])
			}
			if n > 0 {
				several = append(several, v)
				v = value.OfArray(several)
			}
			h.slots[slot] = v
		}
	}
}
