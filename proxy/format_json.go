package proxy

import (
	"cmp"
	"strconv"

	"pplproxy/engine"
	"pplproxy/internal/value"
)

// appendJoined appends n things, separated by commas.
func appendJoined(out []byte, n int, each func(out []byte, i int) []byte) []byte {
	for i := range n {
		if i > 0 {
			out = append(out, ',')
		}
		out = each(out, i)
	}
	return out
}

// appendCell is value.AppendJSON without the null members of structs, which the
// plugin leaves out.
func appendCell(out []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.Array:
		return appendCells(out, v.Items())
	case value.Struct:
		out = append(out, '{')
		start := len(out)
		for _, m := range v.Members() {
			if m.Value.IsNull() {
				continue
			}
			if len(out) > start {
				out = append(out, ',')
			}
			out = appendCell(append(value.AppendQuoted(out, m.Name), ':'), m.Value)
		}
		return append(out, '}')
	}
	return value.AppendJSON(out, v)
}

func appendCells(out []byte, cells []value.Value) []byte {
	out = appendJoined(append(out, '['), len(cells), func(out []byte, i int) []byte { return appendCell(out, cells[i]) })
	return append(out, ']')
}

// heading is what a format with one name for each column shows.
func heading(column engine.Column) string { return cmp.Or(column.Alias, column.Name) }

func appendSchema(out []byte, columns []engine.Column, typeName func(value.Type) string) []byte {
	return append(appendJoined(append(out, '['), len(columns), func(out []byte, i int) []byte {
		out = value.AppendQuoted(append(out, `{"name":`...), heading(columns[i]))
		return append(value.AppendQuoted(append(out, `,"type":`...), typeName(columns[i].Type)), '}')
	}), ']')
}

// appendEnd closes a result's object.
func appendEnd(out []byte, result *engine.Result) []byte {
	out = strconv.AppendInt(append(out, `,"size":`...), int64(len(result.Rows)), 10)
	if len(result.Warnings) > 0 {
		out = append(append(out, `,"warnings":`...), encodeJSON(result.Warnings)...)
	}
	return append(out, '}')
}

// appendDataRows appends the keys datarows and total.
func appendDataRows(out []byte, rows []value.Row, total int) []byte {
	out = appendJoined(append(out, `,"datarows":[`...), len(rows), func(out []byte, i int) []byte { return appendCells(out, rows[i]) })
	return strconv.AppendInt(append(out, `],"total":`...), int64(total), 10)
}

func appendJDBC(out []byte, result *engine.Result) []byte {
	return appendRowsOf(out, result, len(result.Rows))
}

// appendRowsOf is appendJDBC for some rows of a total.
func appendRowsOf(out []byte, result *engine.Result, total int) []byte {
	out = appendSchema(append(out, `{"schema":`...), result.Columns, value.Type.String)
	return appendEnd(appendDataRows(out, result.Rows, total), result)
}

var legacyTypeNames = map[value.Type]string{
	value.TinyInt: "byte", value.SmallInt: "short", value.Int: "integer", value.Long: "long",
	value.String: "keyword", value.Struct: "object", value.Array: "nested",
}

func legacyTypeName(t value.Type) string { return cmp.Or(legacyTypeNames[t], t.String()) }

func appendViz(out []byte, result *engine.Result) []byte {
	out = appendJoined(append(out, `{"data":{`...), len(result.Columns), func(out []byte, column int) []byte {
		out = append(value.AppendQuoted(out, heading(result.Columns[column])), ":["...)
		return append(appendJoined(out, len(result.Rows), func(out []byte, row int) []byte {
			return appendCell(out, result.Rows[row][column])
		}), ']')
	})
	out = appendSchema(append(out, `},"metadata":{"fields":`...), result.Columns, legacyTypeName)
	return appendEnd(append(out, `},"status":200`...), result)
}
