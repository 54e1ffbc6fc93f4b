package value

import (
	"math"
	"net/netip"
	"time"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
)

// Value is one immutable PPL value. The zero Value is null.
//
// It is three words, laid out like slog.Value, because rows of them are the
// bulk of a query's memory. An accessor may be called only on its own kinds.
type Value struct {
	kind Type
	aux  int32 // nanoseconds, an interval's unit, or the fan-out mark
	n    int64 // a number's bits, epoch seconds, or a length
	p    pointer
}

// pointer forbids ==, which would compare addresses; use Equal. Value cannot have the field for that itself,
// since the compiler keeps a struct in registers only up to four fields, and that halves the time of most expressions.
type pointer struct {
	_  [0]func()
	to unsafe.Pointer
}

// Null is the absent value.
var Null Value

// Member is one named part of a struct.
type Member struct {
	Name  string
	Value Value
}

// Func is the body of a lambda.
type Func func(args ...Value) (Value, error)

const fanOutMark = 1

// OfBool returns a Boolean.
func OfBool(b bool) Value {
	if b {
		return Value{kind: Boolean, n: 1}
	}
	return Value{kind: Boolean}
}

// OfInteger returns a whole number of type t, which must hold it.
func OfInteger(t Type, n int64) Value { return Value{kind: t, n: n} }

// OfInt returns an Int.
func OfInt(n int) Value { return Value{kind: Int, n: int64(n)} }

// OfLong returns a Long.
func OfLong(n int64) Value { return Value{kind: Long, n: n} }

// OfFloat returns a Float.
func OfFloat(f float32) Value { return Value{kind: Float, n: int64(math.Float64bits(float64(f)))} }

// OfDouble returns a Double.
func OfDouble(f float64) Value { return Value{kind: Double, n: int64(math.Float64bits(f))} }

// OfDecimal returns a Decimal. The caller must not change d afterwards.
func OfDecimal(d *apd.Decimal) Value { return Value{kind: Decimal, p: pointer{to: unsafe.Pointer(d)}} }

// OfString returns a String.
func OfString(s string) Value { return ofText(String, s) }

// OfBinary returns a Binary from its base64 text.
func OfBinary(base64 string) Value { return ofText(Binary, base64) }

func ofText(kind Type, s string) Value {
	return Value{kind: kind, n: int64(len(s)), p: pointer{to: unsafe.Pointer(unsafe.StringData(s))}}
}

// OfTimestamp returns the instant t.
func OfTimestamp(t time.Time) Value {
	return Value{kind: Timestamp, n: t.Unix(), aux: int32(t.Nanosecond())}
}

// OfDate returns the UTC day that t falls in.
func OfDate(t time.Time) Value {
	return Value{kind: Date, n: t.Unix() - secondOfDay(t)}
}

// OfTime returns the UTC time of day of t.
func OfTime(t time.Time) Value {
	return Value{kind: Time, n: secondOfDay(t), aux: int32(t.Nanosecond())}
}

func secondOfDay(t time.Time) int64 {
	const day = 24 * 60 * 60
	return (t.Unix()%day + day) % day
}

// OfInterval returns an amount of a calendar unit.
func OfInterval(amount int64, unit Unit) Value {
	return Value{kind: Interval, n: amount, aux: int32(unit)}
}

// OfIP returns an address. IPv4-mapped addresses become IPv4.
func OfIP(addr netip.Addr) Value {
	addr = addr.Unmap()
	return Value{kind: IP, p: pointer{to: unsafe.Pointer(&addr)}}
}

// OfGeoPoint returns a point, whose Members are lat and lon.
func OfGeoPoint(lat, lon float64) Value {
	v := OfStruct([]Member{{"lat", OfDouble(lat)}, {"lon", OfDouble(lon)}})
	v.kind = GeoPoint
	return v
}

// OfStruct returns a Struct that owns members.
func OfStruct(members []Member) Value {
	return Value{kind: Struct, n: int64(len(members)), p: pointer{to: unsafe.Pointer(unsafe.SliceData(members))}}
}

// OfArray returns an Array that owns items.
func OfArray(items []Value) Value {
	return Value{kind: Array, n: int64(len(items)), p: pointer{to: unsafe.Pointer(unsafe.SliceData(items))}}
}

// OfFanOut returns the values that a path found in an array of objects. It is
// an Array in every way, except that a result shows only its first item.
func OfFanOut(items []Value) Value {
	v := OfArray(items)
	v.aux = fanOutMark
	return v
}

// OfFunc returns a Lambda.
func OfFunc(f Func) Value { return Value{kind: Lambda, p: pointer{to: unsafe.Pointer(&f)}} }

// Kind returns the value's own type, Undefined for null.
func (v Value) Kind() Type { return v.kind }

// IsNull reports whether v is absent.
func (v Value) IsNull() bool { return v.kind == Undefined }

// IsTrue reports whether v is the Boolean true. It may be called on any value.
func (v Value) IsTrue() bool { return v.kind == Boolean && v.n != 0 }

// IsFanOut reports whether v came from OfFanOut.
func (v Value) IsFanOut() bool { return v.kind == Array && v.aux == fanOutMark }

// Long returns any number as an int64, dropping its fraction.
func (v Value) Long() int64 {
	switch v.kind {
	case Float, Double:
		return int64(v.Double())
	case Decimal:
		var whole, fraction apd.Decimal
		v.Decimal().Modf(&whole, &fraction)
		n, _ := whole.Int64()
		return n
	}
	return v.n
}

// Double returns any number as a float64.
func (v Value) Double() float64 {
	switch v.kind {
	case Float, Double:
		return math.Float64frombits(uint64(v.n))
	case Decimal:
		return nearestDouble(v.Decimal())
	}
	return float64(v.n)
}

// nearestDouble saves the library's way through text where both digits and scale are exact as doubles, so that one division rounds.
func nearestDouble(d *apd.Decimal) float64 {
	const exactDigits, exactPowers = 53, 22
	if d.Form != apd.Finite || d.Coeff.BitLen() > exactDigits || d.Exponent > 0 || d.Exponent < -exactPowers {
		f, _ := d.Float64()
		return f
	}
	f := float64(d.Coeff.Uint64()) / math.Pow10(int(-d.Exponent))
	if d.Negative {
		return -f
	}
	return f
}

// Decimal returns a Decimal or a whole number exactly. Do not change it.
func (v Value) Decimal() *apd.Decimal {
	if v.kind == Decimal {
		return (*apd.Decimal)(v.p.to)
	}
	return apd.New(v.n, 0)
}

// Text returns a String or Binary as it is, and any other value as it prints.
func (v Value) Text() string {
	if v.kind == String || v.kind == Binary {
		return unsafe.String((*byte)(v.p.to), v.n)
	}
	return v.printed()
}

// printed is apart so that Text is small enough to be inlined.
func (v Value) printed() string { return string(AppendText(nil, v)) }

// Time returns a temporal value in UTC. A Time falls on 1970-01-01.
func (v Value) Time() time.Time { return time.Unix(v.n, int64(v.aux)).UTC() }

// Interval returns an Interval's amount and unit.
func (v Value) Interval() (int64, Unit) { return v.n, Unit(v.aux) }

// IP returns an address.
func (v Value) IP() netip.Addr { return *(*netip.Addr)(v.p.to) }

// Members returns the parts of a Struct or GeoPoint. Do not change them.
func (v Value) Members() []Member { return unsafe.Slice((*Member)(v.p.to), v.n) }

// Items returns the items of an Array. Do not change them.
func (v Value) Items() []Value { return unsafe.Slice((*Value)(v.p.to), v.n) }

// Func returns the body of a Lambda.
func (v Value) Func() Func { return *(*Func)(v.p.to) }

// String prints v as a literal, for plans and messages.
func (v Value) String() string { return string(AppendJSON(nil, v)) }
