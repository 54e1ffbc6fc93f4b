package value

import (
	"math"
	"net/netip"
	"strconv"
	"strings"
)

// Coerce is Zone.Coerce in UTC. It is for stored values, and for what cannot be a time.
func Coerce(v Value, to Type) (Value, bool) { return UTC.Coerce(v, to) }

// CoerceEach is Zone.CoerceEach in UTC.
func CoerceEach(v Value, to Type) Value { return UTC.CoerceEach(v, to) }

// Coerce converts v to the type to, and reports whether it could. Null stays
// null. A fraction is dropped on the way to a whole number, but a number out of
// range does not convert. Arrays are not looked into; see CoerceEach.
func (z Zone) Coerce(v Value, to Type) (Value, bool) {
	switch {
	case v.kind == to || v.IsNull() || to == Dynamic:
		return v, true
	case to == String:
		v = z.Shown(v)
		if v.kind == Struct || v.kind == Array || v.kind == GeoPoint {
			return OfString(v.String()), true
		}
		return OfString(v.Text()), true
	case to.IsNumeric():
		if number, ok := AsNumber(v); ok {
			return convertNumber(number, to)
		}
	case to.IsTemporal():
		return z.coerceTemporal(v, to)
	case to == Boolean && v.kind == String:
		if isTrue := strings.EqualFold(v.Text(), "true"); isTrue || strings.EqualFold(v.Text(), "false") {
			return OfBool(isTrue), true
		}
	case to == IP && v.kind == String:
		if addr, err := netip.ParseAddr(v.Text()); err == nil {
			return OfIP(addr.WithZone("")), true // as the index drops it
		}
	case to == Binary && v.kind == String:
		return OfBinary(v.Text()), true
	case to == Array:
		return OfArray([]Value{v}), true
	}
	return Null, false
}

// CoerceEach converts a possibly multi-valued v item by item. What does not
// convert becomes null.
func (z Zone) CoerceEach(v Value, to Type) Value {
	if v.kind != Array || to == Array || to == Dynamic {
		v, _ = z.Coerce(v, to)
		return v
	}
	items := make([]Value, v.n)
	for i, item := range v.Items() {
		items[i] = z.CoerceEach(item, to)
	}
	return v.WithItems(items)
}

// WithItems returns an array like v, fan-out or not, that holds items.
func (v Value) WithItems(items []Value) Value {
	out := OfArray(items)
	out.aux = v.aux
	return out
}

// AsNumber returns a number as it is and numeric text as a Long or a Double.
func AsNumber(v Value) (Value, bool) {
	if v.kind.IsNumeric() {
		return v, true
	}
	if v.kind != String {
		return Null, false
	}
	return ParseNumber(strings.TrimSpace(v.Text()))
}

// ParseNumber reads decimal text as a Long if it is one, else as a Double.
func ParseNumber(text string) (Value, bool) {
	whole := true
	for i := range len(text) {
		switch c := text[i]; {
		case c == '.' || c == 'e' || c == 'E':
			whole = false
		case (c < '0' || c > '9') && c != '-' && c != '+':
			return Null, false
		}
	}
	if whole {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return OfLong(n), true
		}
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return OfDouble(f), true
	}
	return Null, false
}

// Fits reports whether the whole-number type t holds n.
func Fits(t Type, n int64) bool {
	switch t {
	case TinyInt:
		return n == int64(int8(n))
	case SmallInt:
		return n == int64(int16(n))
	case Int:
		return n == int64(int32(n))
	}
	return true
}

func convertNumber(v Value, to Type) (Value, bool) {
	switch {
	case to == Float:
		return OfFloat(float32(v.Double())), true
	case to == Decimal && v.kind <= Decimal:
		return OfDecimal(v.Decimal()), true
	case to == Double || to == Decimal:
		return OfDouble(v.Double()), true
	}
	inRange := v.kind.IsInteger() || (v.Double() >= math.MinInt64 && v.Double() < math.MaxInt64)
	if !inRange || !Fits(to, v.Long()) {
		return Null, false
	}
	return OfInteger(to, v.Long()), true
}

func (z Zone) coerceTemporal(v Value, to Type) (Value, bool) {
	if v.kind == String {
		v, _ = z.Parse(v.Text())
	}
	switch {
	case !v.kind.IsTemporal():
		return Null, false
	case to == Time:
		return OfTime(z.Wall(v)), true
	case v.kind == Time: // has no date without a clock
		return Null, false
	case to == Date:
		return OfDate(z.Wall(v)), true
	}
	return OfTimestamp(z.Instant(v)), true
}
