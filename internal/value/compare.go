package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// family groups the kinds that compare with each other.
func family(t Type) Type {
	switch {
	case t.IsNumeric():
		return Double
	case t == Date:
		return Timestamp
	}
	return t
}

// Compare orders all values: null first, then by family of type. Numbers of
// different types compare by value, and strings by their UTF-8 bytes, as the
// cluster orders keywords. It never converts text.
func Compare(a, b Value) int {
	if a.kind == String && b.kind == String {
		return strings.Compare(a.Text(), b.Text())
	}
	if a.kind != b.kind {
		if order := cmp.Compare(family(a.kind), family(b.kind)); order != 0 {
			return order
		}
	}
	switch family(a.kind) {
	case Undefined:
		return 0
	case Double:
		return compareNumbers(a, b)
	case String, Binary:
		return strings.Compare(a.Text(), b.Text())
	case IP:
		x, y := a.IP().As16(), b.IP().As16()
		return bytes.Compare(x[:], y[:])
	case Array:
		return slices.CompareFunc(a.Items(), b.Items(), Compare)
	case Struct, GeoPoint:
		return slices.CompareFunc(byName(a.Members()), byName(b.Members()), func(x, y Member) int {
			return cmp.Or(strings.Compare(x.Name, y.Name), Compare(x.Value, y.Value))
		})
	}
	return cmp.Or(cmp.Compare(a.n, b.n), cmp.Compare(a.aux, b.aux))
}

// Equal reports whether Compare finds no difference. Null equals null.
func Equal(a, b Value) bool { return Compare(a, b) == 0 }

func compareNumbers(a, b Value) int {
	switch {
	case a.kind.IsInteger() && b.kind.IsInteger():
		return cmp.Compare(a.n, b.n)
	case a.kind <= Decimal && b.kind <= Decimal:
		return a.Decimal().Cmp(b.Decimal())
	case a.kind.IsInteger():
		return compareLongToDouble(a.n, b.Double())
	case b.kind.IsInteger():
		return -compareLongToDouble(b.n, a.Double())
	}
	return cmp.Compare(a.Double(), b.Double())
}

// compareLongToDouble stays exact beyond 2^53, where float64(n) rounds.
func compareLongToDouble(n int64, f float64) int {
	if order := cmp.Compare(float64(n), f); order != 0 {
		return order
	}
	if f >= math.MaxInt64 {
		return -1
	}
	return cmp.Compare(n, int64(f))
}

func byName(members []Member) []Member {
	order := func(a, b Member) int { return strings.Compare(a.Name, b.Name) }
	if slices.IsSortedFunc(members, order) {
		return members
	}
	return slices.SortedStableFunc(slices.Values(members), order)
}

// AppendKey appends a hash key for v. Equal values have equal keys, and keys
// may be concatenated.
func AppendKey(key []byte, v Value) []byte {
	key = append(key, byte(family(v.kind)))
	switch family(v.kind) {
	case Undefined:
		return key
	case Double:
		return appendNumberKey(key, v)
	case String, Binary:
		return append(binary.AppendUvarint(key, uint64(v.n)), v.Text()...)
	case IP:
		addr := v.IP().As16()
		return append(key, addr[:]...)
	case Array:
		key = binary.AppendUvarint(key, uint64(v.n))
		for _, item := range v.Items() {
			key = AppendKey(key, item)
		}
		return key
	case Struct, GeoPoint:
		key = binary.AppendUvarint(key, uint64(v.n))
		for _, m := range byName(v.Members()) {
			key = AppendKey(AppendKey(key, OfString(m.Name)), m.Value)
		}
		return key
	}
	return binary.AppendVarint(binary.AppendVarint(key, v.n), int64(v.aux))
}

func appendNumberKey(key []byte, v Value) []byte {
	if whole := v.Long(); v.kind.IsInteger() || compareNumbers(v, OfLong(whole)) == 0 {
		return binary.AppendVarint(append(key, 0), whole)
	}
	if v.kind == Decimal && math.Abs(v.Double()) >= 1<<53 { // such as an unsigned_long, whose neighbours are the same double
		if exact, _ := new(apd.Decimal).SetFloat64(v.Double()); exact.Cmp(v.Decimal()) != 0 {
			reduced, _ := new(apd.Decimal).Reduce(v.Decimal())
			return append(reduced.Append(append(key, 2), 'e'), 0)
		}
	}
	return binary.LittleEndian.AppendUint64(append(key, 1), math.Float64bits(v.Double()))
}
