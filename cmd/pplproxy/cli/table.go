package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-runewidth"
	"github.com/tidwall/gjson"
)

type result struct {
	names, types []string
	rows         [][]gjson.Result
}

func resultOf(answer gjson.Result) (r result) {
	for _, column := range answer.Get("schema").ForEach {
		r.names = append(r.names, printable(cmp.Or(column.Get("alias").Str, column.Get("name").Str)))
		r.types = append(r.types, column.Get("type").Str)
	}
	for _, row := range answer.Get("datarows").ForEach {
		cells := make([]gjson.Result, len(r.names))
		copy(cells, row.Array())
		r.rows = append(r.rows, cells)
	}
	return r
}

func (r result) isNumeric(column int) bool {
	return slices.Contains([]string{"tinyint", "smallint", "int", "bigint", "byte", "short", "integer", "long", "float", "double"}, r.types[column])
}

// printable escapes control characters, so that a log line cannot drive the terminal.
func printable(s string) string {
	if !strings.ContainsFunc(s, unicode.IsControl) {
		return s
	}
	var out strings.Builder
	for _, c := range s {
		if unicode.IsControl(c) {
			out.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// shown keeps numbers as they came, so that large ones stay exact.
func shown(cell gjson.Result) string {
	if cell.Type == gjson.String {
		return printable(cell.Str)
	}
	return printable(cell.Raw)
}

func (r result) tsv() string {
	var out strings.Builder
	out.WriteString(strings.Join(r.names, "\t") + "\n")
	cells := make([]string, len(r.names))
	for _, row := range r.rows {
		for i, cell := range row {
			cells[i] = ""
			if cell.Type != gjson.Null {
				cells[i] = shown(cell)
			}
		}
		out.WriteString(strings.Join(cells, "\t") + "\n")
	}
	return out.String()
}

// narrowestText is the least that a column of text is cut to.
const narrowestText = 16

// widths returns the columns' widths within a line, and false if they cannot fit.
// Numbers and times are never cut.
func (r result) widths(line int) ([]int, bool) {
	widths, least, total := make([]int, len(r.names)), make([]int, len(r.names)), 1
	for i, name := range r.names {
		for _, row := range r.rows {
			widths[i] = max(widths[i], text.StringWidth(shown(row[i])))
		}
		least[i] = narrowestText
		if r.isNumeric(i) || r.types[i] == "timestamp" {
			least[i] = max(widths[i], narrowestText)
		}
		widths[i] = max(widths[i], text.StringWidth(name))
		if line > 0 {
			widths[i] = min(widths[i], max(line, least[i]))
		}
		total += widths[i] + len(" | ")
	}
	for ; line > 0 && total > line; total-- {
		widest := -1
		for i := range widths {
			if widths[i] > least[i] && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return nil, false
		}
		widths[widest]--
	}
	return widths, true
}

// table fits a line of that many cells, or is as wide as it needs if line is zero.
func (r result) table(line int) string {
	widths, fits := r.widths(line)
	if !fits || r.cutsEvents(widths) {
		return r.records(line)
	}
	t := table.NewWriter()
	if line > 0 {
		t.SetStyle(table.StyleLight)
	}
	t.Style().Format.Header = text.FormatDefault
	var header table.Row
	var columns []table.ColumnConfig
	for i, name := range r.names {
		header = append(header, text.Snip(name, widths[i], "…"))
		if r.isNumeric(i) {
			columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight})
		}
	}
	t.SetColumnConfigs(columns)
	t.AppendHeader(header)
	for _, row := range r.rows {
		cells := make(table.Row, len(row))
		for i, cell := range row {
			cells[i] = text.Snip(shown(cell), widths[i], "…")
		}
		t.AppendRow(cells)
	}
	return t.Render() + "\n"
}

// records shows a field a line, for rows that are too wide for a table. Nothing is cut:
// objects are opened, a text keeps its lines, and only nulls are left out.
func (r result) records(line int) string {
	var out strings.Builder
	for n, row := range r.rows {
		var fields [][2]string
		for i, cell := range row {
			fields = appendFields(fields, r.names[i], cell)
		}
		nameWidth := 0
		for _, field := range fields {
			nameWidth = min(max(nameWidth, text.StringWidth(field[0])), line/2)
		}
		out.WriteString(text.Pad(fmt.Sprintf("── row %d ", n+1), line, '─') + "\n")
		for _, field := range fields {
			margin := text.Pad(field[0], nameWidth, ' ')
			if text.StringWidth(margin) > nameWidth {
				out.WriteString(runewidth.Wrap(margin, line) + "\n")
				margin = strings.Repeat(" ", nameWidth)
			}
			for part := range strings.SplitSeq(strings.TrimRight(field[1], "\r\n"), "\n") {
				part = printable(strings.ReplaceAll(strings.TrimSuffix(part, "\r"), "\t", "    "))
				for wrapped := range strings.SplitSeq(runewidth.Wrap(part, max(line-nameWidth-2, 2)), "\n") {
					out.WriteString(margin + "  " + wrapped + "\n")
					margin = strings.Repeat(" ", nameWidth)
				}
			}
		}
	}
	return out.String()
}

func appendFields(fields [][2]string, name string, cell gjson.Result) [][2]string {
	switch {
	case cell.IsObject():
		for key, member := range cell.ForEach {
			fields = appendFields(fields, name+"."+printable(key.Str), member)
		}
	case cell.Type == gjson.String:
		fields = append(fields, [2]string{name, cell.Str})
	case cell.Type != gjson.Null:
		fields = append(fields, [2]string{name, cell.Raw})
	}
	return fields
}

// cutsEvents reports whether a table of some widths would lose part of an object, or of a text of several lines.
func (r result) cutsEvents(widths []int) bool {
	for _, row := range r.rows {
		for i, cell := range row {
			if (cell.IsObject() || strings.Contains(cell.Str, "\n")) && text.StringWidth(shown(cell)) > widths[i] {
				return true
			}
		}
	}
	return false
}
