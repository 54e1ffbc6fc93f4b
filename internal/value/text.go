package value

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

// AppendText appends v as the plugin prints it: doubles as Java does, arrays as
// [a, b] and structs as {k=v}.
func AppendText(out []byte, v Value) []byte {
	switch v.kind {
	case Undefined:
		return append(out, "null"...)
	case Boolean:
		return strconv.AppendBool(out, v.IsTrue())
	case Decimal:
		return v.Decimal().Append(out, 'f')
	case Float:
		return appendJavaFloat(out, v.Double(), 32)
	case Double:
		return appendJavaFloat(out, v.Double(), 64)
	case String, Binary:
		return append(out, v.Text()...)
	case Date:
		return v.Time().AppendFormat(out, time.DateOnly)
	case Time:
		return v.Time().AppendFormat(out, "15:04:05.999999999")
	case Timestamp:
		return appendTimestamp(out, v.Time())
	case Interval:
		return append(append(strconv.AppendInt(out, v.n, 10), ' '), Unit(v.aux).String()...)
	case IP:
		return v.IP().AppendTo(out)
	case Array:
		return appendTextItems(out, v.Items())
	case Struct, GeoPoint:
		return appendTextMembers(out, v.Members())
	case Lambda:
		return append(out, "lambda"...)
	}
	return strconv.AppendInt(out, v.n, 10)
}

// appendTimestamp goes through RFC 3339, which package time formats much faster
// than any other layout.
func appendTimestamp(out []byte, utc time.Time) []byte {
	start := len(out)
	out = utc.AppendFormat(out, time.RFC3339Nano)
	out[start+bytes.IndexByte(out[start:], 'T')] = ' '
	return out[:len(out)-len("Z")]
}

func appendTextItems(out []byte, items []Value) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = AppendText(out, item)
	}
	return append(out, ']')
}

func appendTextMembers(out []byte, members []Member) []byte {
	out = append(out, '{')
	for i, m := range members {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = AppendText(append(append(out, m.Name...), '='), m.Value)
	}
	return append(out, '}')
}

// appendJavaFloat writes 3.0, 0.001 and 1.0E7 as Double.toString does.
func appendJavaFloat(out []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(out, "NaN"...)
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'e'
	}
	var buf [32]byte
	digits, exponent, scientific := bytes.Cut(strconv.AppendFloat(buf[:0], f, format, -1, bits), []byte("e"))
	out = append(out, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		out = append(out, ".0"...)
	}
	if scientific {
		power, _ := strconv.Atoi(string(exponent))
		out = strconv.AppendInt(append(out, 'E'), int64(power), 10)
	}
	return out
}
