package capture

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPlainQueries(t *testing.T) {
	lines, err := Parse([]byte("\uFEFF# nightly\r\nsource=a | where m = '('\r\n\r\nsource=b\r\n  | head 1\r\n// next\r\nsource=c |\r\nappend [\r\nsource=d\r\n]\r\n| makeresults"), nil)
	want := []Line{
		{2, Read{PPL: "source=a | where m = '('"}}, {4, Read{PPL: "source=b\n| head 1"}},
		{7, Read{PPL: "source=c |\nappend [\nsource=d\n]"}}, {11, Read{PPL: "| makeresults"}},
	}
	if err != nil || !slices.Equal(lines, want) {
		t.Errorf("got %#v, %v", lines, err)
	}
}

func TestWhereAQueryEnds(t *testing.T) {
	queries := []string{
		"source=a | where x = 1\nand y = 2", "source=a | where x = 1 or\nsource = 'b'", "source=a\n| where source = 'b'",
		"source=a | stats count()\nby host", "source=a | fields x,\ny", "source=a | sort\nx", "source=a | where m = 'x\\\\'",
		"source=a", "error source=b", "source=a\n| no_such_command\n| head", "describe a", "explain source=a | where (x = 1\n)",
	}
	lines, err := Parse([]byte(strings.Join(queries, "\n")), nil)
	if err != nil || !slices.EqualFunc(lines, queries, func(line Line, query string) bool { return line.PPL == query }) {
		t.Errorf("got %#v, %v", lines, err)
	}
}

func TestCaptureSurvivesACrashAndStopsAtItsSize(t *testing.T) {
	path, read := filepath.Join(t.TempDir(), "reads"), Read{Method: "GET", Path: "/a/_doc/1"}
	if err := os.WriteFile(path, []byte(`{"pplproxy_capture":1}`+"\n"+`{"ppl":"sour`), 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := Open(path, 180)
	if err != nil {
		t.Fatal(err)
	}
	if first, second := w.Add(read, "same"), w.Add(read, "same"); first != nil || !errors.Is(second, ErrFull) {
		t.Fatalf("adding: %v, then %v", first, second)
	}
	data, _ := os.ReadFile(path)
	var warning string
	if lines, err := Parse(data, func(text string) { warning = text }); err != nil || !slices.Equal(lines, []Line{{4, read}}) || !strings.Contains(warning, "line 2") {
		t.Errorf("got %v, %v, warning %q", lines, err, warning)
	}
}

func TestBadCapturesAreRefused(t *testing.T) {
	const start = `{"pplproxy_capture":1}` + "\n"
	for text, want := range map[string]string{
		`{"pplproxy_capture":3}`:                                          "format version 3",
		start + `{"sql":"DELETE FROM a"}`:                                 "line 2: DELETE FROM a is not a read",
		"SELECT 1;\nDELETE FROM a":                                        "line 2: DELETE FROM a is not a read",
		`{"query":"source=a"}`:                                            "not a capture",
		start + `{"method":"DELETE","path":"/a/_doc/1"}`:                  "line 2: DELETE /a/_doc/1 is not a read",
		start + `{"method":"POST","path":"/a/_doc/_search"}`:              "not a read",
		start + `{"method":"GET","path":"/_search","params":"scroll=1m"}`: "not a read",
	} {
		if _, err := Parse([]byte(text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestUnknownParamsAreNotKept(t *testing.T) {
	if got := ParamsOf(url.Values{"q": {"a"}, "jwt": {"secret"}}); got != "q=a" {
		t.Errorf("got %s", got)
	}
}

func TestAQueryGoesOnOverLines(t *testing.T) {
	for _, query := range []string{"source=a | where x = 1\n  and y = 2", "source=a | where x = 1 or\ny = 2", "source=a | stats count()\nby k", "source=a | fields x\n\ty"} {
		if lines, _ := Parse([]byte(query+"\n  source=b"), nil); len(lines) != 2 || !slices.Equal(strings.Fields(lines[0].PPL), strings.Fields(query)) {
			t.Errorf("%q: got %v", query, lines)
		}
	}
}

func TestWhereSQLEnds(t *testing.T) {
	reads := []Read{
		{SQL: "SELECT a\nFROM b\nWHERE source = 'x'"}, {SQL: "SELECT\n1"}, {PPL: "source=a"},
		{SQL: "SELECT a FROM b UNION\nSELECT c FROM d;"},
		{SQL: "WITH w AS (\nSELECT 1\n)\nSELECT * FROM w"}, {SQL: "SELECT only_of_the_plugin FROM a MINUS x y\nORDER BY 1"},
		{SQL: "SHOW TABLES LIKE '%'"}, {SQL: "SELECT a FROM b"}, {PPL: "describe a"},
	}
	text := "-- a comment\n"
	for _, read := range reads {
		text += read.String() + "\n"
	}
	lines, err := Parse([]byte(text), nil)
	if err != nil || !slices.EqualFunc(lines, reads, func(line Line, read Read) bool { return line.Read == read }) {
		t.Errorf("got %q, %v", lines, err)
	}
}
