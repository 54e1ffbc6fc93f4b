package value

import (
	"math"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// FromJSON converts JSON by its own types. Integers stay exact. Strings may
// share memory with the document.
func FromJSON(r gjson.Result) Value {
	switch {
	case r.Type == gjson.String:
		return OfString(r.Str)
	case r.Type == gjson.Number:
		number, _ := ParseNumber(r.Raw)
		return number
	case r.IsBool():
		return OfBool(r.Type == gjson.True)
	case r.IsArray():
		var items []Value
		r.ForEach(func(_, item gjson.Result) bool {
			items = append(items, FromJSON(item))
			return true
		})
		return OfArray(items)
	case r.IsObject():
		var members []Member
		r.ForEach(func(name, member gjson.Result) bool {
			members = append(members, Member{name.Str, FromJSON(member)})
			return true
		})
		return OfStruct(members)
	}
	return Null
}

// AppendJSON appends v as compact JSON. NaN and the infinities become null.
func AppendJSON(out []byte, v Value) []byte {
	switch v.kind {
	case Undefined, Boolean, TinyInt, SmallInt, Int, Long, Decimal:
		return AppendText(out, v)
	case Float, Double:
		if math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0) {
			return append(out, "null"...)
		}
		return AppendText(out, v)
	case String, Binary:
		return AppendQuoted(out, v.Text())
	case Array:
		out = append(out, '[')
		for i, item := range v.Items() {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendJSON(out, item)
		}
		return append(out, ']')
	case Struct, GeoPoint:
		out = append(out, '{')
		for i, m := range v.Members() {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendJSON(append(AppendQuoted(out, m.Name), ':'), m.Value)
		}
		return append(out, '}')
	}
	return append(AppendText(append(out, '"'), v), '"')
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't', '\b': 'b', '\f': 'f'}

var standsForItself = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// AppendQuoted appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendQuoted(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	copied := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if standsForItself[c] {
			continue
		}
		if r, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
			i += utf8.RuneLen(r) - 1
			continue
		}
		out = append(out, s[copied:i]...)
		copied = i + 1
		switch {
		case c >= utf8.RuneSelf:
			out = utf8.AppendRune(out, utf8.RuneError)
		case shortEscapes[c] != 0:
			out = append(out, '\\', shortEscapes[c])
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, s[copied:]...), '"')
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(AppendQuoted(nil, text)) }
