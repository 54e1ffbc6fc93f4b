package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/tidwall/gjson"
)

// answerOf builds a result from columns like "n:int" and rows of JSON.
func answerOf(columns, rows string) result {
	var schema []string
	for column := range strings.FieldsSeq(columns) {
		name, kind, _ := strings.Cut(column, ":")
		schema = append(schema, fmt.Sprintf(`{"name": %q, "type": %q}`, name, kind))
	}
	return resultOf(gjson.Parse(`{"schema": [` + strings.Join(schema, ",") + `], "datarows": [` + rows + `]}`))
}

func TestTablesFitAndKeepNumbersWhole(t *testing.T) {
	r := answerOf("id:bigint message:string 名前:string",
		`[9007199254740993, "`+strings.Repeat("long ", 40)+`", "`+strings.Repeat("東京", 20)+`"], [1, "a\u001b[2Jb\nc", null]`)
	for width := 30; width < 320; width++ {
		table := r.table(width)
		if text.LongestLineLen(table) > width || !strings.Contains(table, "9007199254740993") || !strings.Contains(table, `a\x1b[2Jb`) {
			t.Fatalf("at width %d:\n%s", width, table)
		}
	}
}

func TestChart(t *testing.T) {
	r := answerOf("n:int day:date host:string", `[8, "2024-01-04", "a"], [4, "2024-01-01", "a"], [0, "2024-01-02", "a"], [5, "2024-01-01", "b"], [7, null, "b"]`)
	const want = "a ▄▄▄▁▁▁   ███ max 8\nb ███          max 5\n  2024-01-01 00:00:00 → 2024-01-04 00:00:00\n"
	if got := r.chart(80); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := answerOf("n:int host:string", `[1, "a"], [2, "b"], [3, "c"]`).chart(80); got != "" {
		t.Errorf("not a time series, but got\n%s", got)
	}
}

func TestCaretStaysOnALongLine(t *testing.T) {
	query := strings.Repeat("é", 200) + "X" + strings.Repeat("y", 200)
	lines := strings.Split(describeError(&refusal{reason: "bad", line: 1, column: 201}, query, 60), "\n")
	if shown := []rune(lines[1]); len(shown) > 60 || shown[strings.Index(lines[2], "^")] != 'X' {
		t.Errorf("got %q", lines)
	}
}

func TestCompletion(t *testing.T) {
	c := &completer{known: map[string][]string{
		"SHOW tables LIKE '%'":               {"logs-a", "logs-b", "hosts"},
		"describe logs | fields COLUMN_NAME": {"status", "state name", "host"},
	}}
	for line, want := range map[string]string{
		"sou":                        "source=",
		"source = hosts, lo":         "logs-a,logs-b",
		"source=logs | WHE":          "where ",
		"source=logs | where sta":    "`state name`,status",
		"source=logs | eval é = upp": "upper(",
	} {
		if _, got, _ := c.complete(line, len([]rune(line))); strings.Join(got, ",") != want {
			t.Errorf("%q: got %q", line, got)
		}
	}
}
