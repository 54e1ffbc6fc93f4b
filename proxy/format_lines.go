package proxy

import (
	"bytes"
	"strings"

	"pplproxy/engine"
	"pplproxy/internal/value"
)

// lineFormat writes a row a line, so it can stream.
type lineFormat struct {
	mediaType string
	separator byte // 0 for JSON
	sanitize  bool
}

func lineFormatOf(name string, sanitize bool) lineFormat {
	switch name {
	case "csv":
		return lineFormat{mediaType: "text/csv", separator: ',', sanitize: sanitize}
	case "raw":
		return lineFormat{mediaType: "text/plain", separator: '|'}
	}
	return lineFormat{mediaType: "application/x-ndjson"}
}

func (f lineFormat) isJSON() bool { return f.separator == 0 }

func (f lineFormat) appendHeader(out []byte, columns []engine.Column) []byte {
	if f.isJSON() {
		return out
	}
	names := make(value.Row, len(columns))
	for i, column := range columns {
		names[i] = value.OfString(heading(column))
	}
	return f.appendDelimited(out, names)
}

// appendRows ends each JSON line, but only separates delimited ones, as the plugin does.
func (f lineFormat) appendRows(out []byte, columns []engine.Column, rows []value.Row) []byte {
	for _, row := range rows {
		if !f.isJSON() {
			out = f.appendDelimited(append(out, '\n'), row)
			continue
		}
		out = append(appendJoined(append(out, '{'), len(row), func(out []byte, i int) []byte {
			return appendCell(append(value.AppendQuoted(out, heading(columns[i])), ':'), row[i])
		}), "}\n"...)
	}
	return out
}

// formulaStarts make a spreadsheet run a cell.
const formulaStarts = "=+-@\t\r"

func (f lineFormat) appendDelimited(out []byte, row value.Row) []byte {
	for i, v := range row {
		if i > 0 {
			out = append(out, f.separator)
		}
		if v.IsNull() {
			continue
		}
		start := len(out)
		out = value.AppendText(out, v)
		if f.sanitize && len(out) > start && strings.IndexByte(formulaStarts, out[start]) >= 0 {
			out = value.AppendText(append(out[:start], '\''), v)
		}
		if cell := out[start:]; f.needsQuotes(cell) {
			doubled := bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))
			out = append(append(append(out[:start], '"'), doubled...), '"')
		}
	}
	return out
}

func (f lineFormat) needsQuotes(cell []byte) bool {
	for _, c := range cell {
		if c == f.separator || c == '"' || c == '\n' || c == '\r' {
			return true
		}
	}
	return false
}
