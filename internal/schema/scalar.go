package schema

import (
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/value"
)

// A scalarReader converts the text of a JSON string, number or boolean, as the
// cluster does when it indexes it. What does not convert is null.
type scalarReader func(text string, quoted bool) value.Value

// readerOf reads a mapping's values as the type that its field has in the table.
func readerOf(m Mapping, to value.Type) scalarReader {
	own := m.ValueType()
	if m.Type == Unmapped || (own == value.Float && to == value.Double) {
		own = to
	}
	read := ownReader(m, own)
	if own == to || to == value.Dynamic {
		return read
	}
	return func(text string, quoted bool) value.Value {
		v, _ := value.Coerce(read(text, quoted), to)
		return v
	}
}

func ownReader(m Mapping, own value.Type) scalarReader {
	switch {
	case own == value.String:
		return func(text string, _ bool) value.Value { return value.OfString(text) }
	case own == value.Boolean:
		return readBoolean
	case m.Type == "unsigned_long":
		return readUnsigned
	case own.IsNumeric():
		return func(text string, _ bool) value.Value {
			number, _ := value.ParseNumber(strings.TrimSpace(text))
			number, _ = value.Coerce(number, own)
			return number
		}
	case own.IsTemporal():
		return dateReader(m, own)
	case own == value.IP, own == value.Binary:
		return func(text string, _ bool) value.Value {
			v, _ := value.Coerce(value.OfString(text), own)
			return v
		}
	}
	return readUntyped
}

func readUntyped(text string, quoted bool) value.Value {
	switch {
	case quoted:
		return value.OfString(text)
	case text == "true", text == "false":
		return value.OfBool(text == "true")
	}
	number, _ := value.ParseNumber(text)
	return number
}

func readBoolean(text string, _ bool) value.Value {
	if text == "true" || text == "false" || text == "" {
		return value.OfBool(text == "true")
	}
	return value.Null
}

// readUnsigned keeps exact what is too large for a bigint.
func readUnsigned(text string, _ bool) value.Value {
	number, _ := value.ParseNumber(text)
	if number.IsNull() || number.Double() < 0 {
		return value.Null
	}
	if whole, ok := value.Coerce(number, value.Long); ok {
		return whole
	}
	if exact, _, err := apd.NewFromString(text); err == nil {
		return value.OfDecimal(exact)
	}
	return value.Null
}

// toMilliseconds drops the digits that the index of a date field does not have.
func toMilliseconds(v value.Value) value.Value {
	switch v.Kind() {
	case value.Timestamp:
		if t := v.Time(); t.Nanosecond()%int(time.Millisecond) != 0 {
			return value.OfTimestamp(t.Truncate(time.Millisecond))
		}
	case value.Array:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = toMilliseconds(item)
		}
		return v.WithItems(items)
	}
	return v
}

func dateReader(m Mapping, own value.Type) scalarReader {
	format := dateFormatOf(m.Format)
	return func(text string, _ bool) value.Value {
		t, ok := format.parse(text)
		switch {
		case !ok && m.Type == Unmapped:
			v, _ := value.Coerce(value.OfString(text), own)
			return v
		case !ok:
			return value.Null
		case own == value.Date:
			return value.OfDate(t)
		case own == value.Time:
			return value.OfTime(t)
		}
		return value.OfTimestamp(t)
	}
}
