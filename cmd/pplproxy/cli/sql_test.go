package cli

import (
	"strings"
	"testing"
)

func TestSQLCompletion(t *testing.T) {
	c := &completer{known: map[string][]string{
		"SHOW tables LIKE '%'":                {"logs-a", "logs-b", "hosts"},
		"describe logs | fields COLUMN_NAME":  {"status", "state name", "host"},
		"describe hosts | fields COLUMN_NAME": {"rack"},
	}}
	// A ^ marks the cursor.
	for line, want := range map[string]string{
		"SEL^":                                       "SELECT ",
		"select * from lo^":                          "logs-a,logs-b",
		"SELECT stat^ FROM logs":                     "`state name`,status",
		"SELECT * FROM logs WHER^":                   "WHERE ",
		"select * from logs havi^":                   "having ",
		"SELECT uppe^ FROM logs":                     "upper(",
		"SELECT * FROM logs JOIN h^":                 "hosts",
		"SELECT 1 FROM logs l JOIN hosts h ON h.ra^": "h.rack",
	} {
		if _, got, _ := c.complete(strings.Replace(line, "^", "", 1), strings.Index(line, "^")); strings.Join(got, ",") != want {
			t.Errorf("%q: got %q", line, got)
		}
	}
}

func TestUnfinishedSQLGoesOn(t *testing.T) {
	for query, want := range map[string]bool{
		"SELECT a,": true, "SELECT a FROM": true, "WITH w AS (SELECT 1)": true, "SELECT a FROM b WHERE c IN (": true,
		"SELECT a FROM b": false, "SELECT a FROM;": false, "SELECT FROM FROM b": false, "source=a | where": false,
	} {
		if got := isUnfinishedSQL(query); got != want {
			t.Errorf("%q: got %v", query, got)
		}
	}
}
