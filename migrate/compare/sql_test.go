package compare

import (
	"testing"

	"pplproxy/migrate/capture"
)

func TestSQL(t *testing.T) {
	answer := func(rows string) capture.Reply {
		const schema = `[{"name": "k", "type": "keyword"}, {"name": "sum(n)", "alias": "total", "type": "long"}]`
		return capture.Reply{Status: 200, Body: `{"schema": ` + schema + `, "datarows": ` + rows + `}`}
	}
	const start = "SELECT k, sum(n) AS total FROM "
	const first, swapped, other = `[["a", 1], ["b", 2]]`, `[["b", 2], ["a", 1]]`, `[["a", 1], ["c", 2]]`
	for _, c := range []struct {
		rest, rows string
		want       Outcome
	}{
		{"t GROUP BY k", swapped, Same},
		{"t GROUP BY k", other, Different},
		{"t GROUP BY k ORDER BY k", swapped, Different},
		{"t GROUP BY k ORDER BY 2", swapped, Different},
		{"t GROUP BY k ORDER BY total", swapped, Different},
		{"t GROUP BY k ORDER BY sum(n)", swapped, Different},
		{"t GROUP BY k ORDER BY max(n)", swapped, Inconclusive},
		{"t GROUP BY k ORDER BY total LIMIT 2", other, Same},
		{"t GROUP BY k LIMIT 2", other, Inconclusive},
		{"(SELECT * FROM t LIMIT 5) AS few GROUP BY k", other, Inconclusive},
	} {
		if got := Replies(capture.Read{SQL: start + c.rest}, answer(first), answer(c.rows), DefaultTolerance); got.Outcome != c.want {
			t.Errorf("%s, with %s: got %s (%s), want %s", c.rest, c.rows, got.Outcome, got.Why, c.want)
		}
	}
}
