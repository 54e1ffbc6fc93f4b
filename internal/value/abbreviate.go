package value

import (
	"cmp"
	"encoding/binary"
	"math"
)

// Abbreviation is the start of a value in a form that compares without following a
// pointer. Where two differ, their values differ the same way.
type Abbreviation struct{ high, low uint64 }

// Abbreviate returns the abbreviation of v.
func Abbreviate(v Value) Abbreviation {
	const signBit = 1 << 63
	var start [16]byte
	start[0] = byte(family(v.kind))
	switch family(v.kind) {
	case String, Binary:
		copy(start[1:], v.Text())
	case Timestamp:
		binary.BigEndian.PutUint64(start[1:], uint64(v.n)^signBit)
	case Double:
		if f := v.Double(); f >= 0 {
			binary.BigEndian.PutUint64(start[1:], math.Float64bits(f)|signBit)
		} else if f < 0 {
			binary.BigEndian.PutUint64(start[1:], ^math.Float64bits(f))
		}
	}
	return Abbreviation{binary.BigEndian.Uint64(start[:8]), binary.BigEndian.Uint64(start[8:])}
}

// Compare returns 0 if only the values themselves can tell.
func (a Abbreviation) Compare(b Abbreviation) int {
	if a.high != b.high {
		return cmp.Compare(a.high, b.high)
	}
	return cmp.Compare(a.low, b.low)
}
