package value

import (
	"encoding/binary"
	"encoding/hex"
	"errors"

	"github.com/cockroachdb/apd/v3"
)

// ErrCorrupt is returned for bytes that AppendBinary did not write.
var ErrCorrupt = errors.New("corrupt encoded value")

// AppendBinary appends v losslessly. The encoding is for one process's own
// use, such as spill files, and is not a stored format.
func AppendBinary(out []byte, v Value) []byte {
	if v.kind == Decimal || v.kind == IP {
		v = ofText(v.kind, v.Text())
	}
	out = binary.AppendVarint(binary.AppendVarint(append(out, byte(v.kind)), int64(v.aux)), v.n)
	switch v.kind {
	case String, Binary, Decimal, IP:
		v.kind = String
		out = append(out, v.Text()...)
	case Array:
		for _, item := range v.Items() {
			out = AppendBinary(out, item)
		}
	case Struct, GeoPoint:
		for _, m := range v.Members() {
			out = AppendBinary(AppendBinary(out, OfString(m.Name)), m.Value)
		}
	}
	return out
}

// ReadBinary decodes one value, which shares no memory with data, and returns
// the bytes after it.
func ReadBinary(data []byte) (Value, []byte, error) {
	d := decoder{data: data}
	v := d.value()
	if d.corrupt {
		return Null, nil, ErrCorrupt
	}
	return v, d.data, nil
}

type decoder struct {
	data    []byte
	corrupt bool
}

func (d *decoder) varint() int64 {
	n, size := binary.Varint(d.data)
	d.corrupt = d.corrupt || size <= 0
	d.data = d.data[max(size, 0):]
	return n
}

func (d *decoder) value() Value {
	if d.corrupt = d.corrupt || len(d.data) == 0 || Type(d.data[0]) >= Lambda; d.corrupt {
		return Null
	}
	v := Value{kind: Type(d.data[0])}
	d.data = d.data[1:]
	v.aux, v.n = int32(d.varint()), d.varint()
	switch v.kind {
	case String, Binary, Decimal, IP, Array, Struct, GeoPoint:
		if d.corrupt = d.corrupt || v.n < 0 || v.n > int64(len(d.data)); d.corrupt {
			return Null
		}
		return d.contents(v)
	}
	return v
}

func (d *decoder) contents(head Value) Value {
	switch head.kind {
	case Array:
		items := make([]Value, head.n)
		for i := range items {
			items[i] = d.value()
		}
		return head.WithItems(items)
	case Struct, GeoPoint:
		members := make([]Member, head.n)
		for i := range members {
			members[i] = Member{d.value().Text(), d.value()}
		}
		v := OfStruct(members)
		v.kind = head.kind
		return v
	}
	text := string(d.data[:head.n])
	d.data = d.data[head.n:]
	switch head.kind {
	case IP:
		return CoerceEach(OfString(text), IP)
	case Decimal:
		decimal, _, err := apd.NewFromString(text)
		d.corrupt = err != nil
		return OfDecimal(decimal)
	}
	return ofText(head.kind, text)
}

// Fingerprint tells apart values that print alike, such as 1 and 1 as a bigint.
func (v Value) Fingerprint() string { return hex.EncodeToString(AppendBinary(nil, v)) }
