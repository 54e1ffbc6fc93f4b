package value

import (
	"strings"
	"unsafe"
)

// Row is one value per column.
type Row []Value

const (
	valueSize = int64(unsafe.Sizeof(Value{}))
	sliceSize = int64(unsafe.Sizeof(Row{}))
)

// Clone returns a row that shares no memory with the page it was decoded from.
func (r Row) Clone() Row {
	out := make(Row, len(r))
	for i, v := range r {
		out[i] = v.Clone()
	}
	return out
}

// Size estimates the bytes that a clone of r holds.
func (r Row) Size() int64 {
	size := sliceSize
	for _, v := range r {
		size += v.Size()
	}
	return size
}

// Clone returns a value that shares no memory with the page it was decoded from.
func (v Value) Clone() Value {
	switch v.kind {
	case String, Binary:
		return ofText(v.kind, strings.Clone(v.Text()))
	case Array:
		return v.WithItems(Row(v.Items()).Clone())
	case Struct:
		members := make([]Member, v.n)
		for i, m := range v.Members() {
			members[i] = Member{strings.Clone(m.Name), m.Value.Clone()}
		}
		return OfStruct(members)
	}
	return v
}

// Size estimates the bytes that a clone of v holds.
func (v Value) Size() int64 {
	switch v.kind {
	case String, Binary:
		return valueSize + v.n
	case Array:
		return Row(v.Items()).Size()
	case Struct, GeoPoint:
		size := valueSize
		for _, m := range v.Members() {
			size += sliceSize + int64(len(m.Name)) + m.Value.Size()
		}
		return size
	case IP, Decimal:
		return 2 * valueSize
	}
	return valueSize
}
