package sqltext

import "testing"

func TestIsSQL(t *testing.T) {
	for query, want := range map[string]bool{
		"select 1":                             true,
		"SELECT":                               true,
		" /* c */ -- d\n(SELECT*FROM a)":       true,
		"WITH t AS (SELECT 1) SELECT * FROM t": true,
		"with t(n) as (select 1) select n":     true,
		"show tables like %":                   true,
		"DESCRIBE TABLES LIKE 'a'":             true,
		"explain SELECT a FROM b":              true,
		"DELETE FROM a":                        true,
		"source=logs | fields select":          false,
		"select=1 source=logs":                 false,
		"select = 1 source=logs":               false,
		"selection source=logs":                false,
		"with care source=logs":                false,
		"describe tables":                      false,
		"show datasources":                     false,
		"explain source=logs":                  false,
		"":                                     false,
	} {
		if got := IsSQL(query); got != want {
			t.Errorf("%q: got %v", query, got)
		}
	}
}

func TestChanged(t *testing.T) {
	for statement, want := range map[string]string{
		"/* delete */ (select * from a)":         "",
		"SHOW TABLES LIKE %":                     "",
		"/* select */ DELETE FROM a WHERE n = 1": "a",
		"delete from ?":                          "*",
		"DELETE a":                               "*",
		"TRUNCATE a":                             "*",
	} {
		if got := Changed(statement); got != want {
			t.Errorf("%q: got %q, want %q", statement, got, want)
		}
	}
}
