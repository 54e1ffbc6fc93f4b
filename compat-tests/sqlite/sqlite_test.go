// Package sqlite checks SQL against an independent engine. Python generates tables and
// queries, and has SQLite 3.39 or later answer them.
//
// PROPERTY_SEED and PROPERTY_QUERIES choose other and more queries.
package sqlite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

type generated struct {
	Indices []struct {
		Name, Mapping string
		Documents     []string
	}
	Queries []query
}

type query struct {
	// Text has a ~ before the name of each index.
	Text    string
	Ordered bool
	Rows    json.RawMessage
}

func generate(t *testing.T, seed, count uint64) (cases generated) {
	generator := exec.Command("python3", "-B", "generate.py", fmt.Sprint(seed), fmt.Sprint(count))
	generator.Stderr = os.Stderr
	output, err := generator.Output()
	if err == nil {
		err = json.Unmarshal(output, &cases)
	}
	if err != nil {
		t.Fatalf("generate.py, which needs Python 3.11 with SQLite 3.39: %v", err)
	}
	return cases
}

func TestAnswersAreThoseOfSQLite(t *testing.T) {
	// Tiny pages take many requests.
	const mostShown, crampedEvery = 12, 4
	seed, count := harness.Exploration(1, 80)
	cases, node := generate(t, seed, count), harness.Node(t)
	prefix := node.Prefix(t)
	for i, index := range cases.Indices {
		node.Load(t, strings.ReplaceAll(index.Name, "~", prefix), 2-min(i, 1), index.Mapping, index.Documents)
	}
	sides := harness.StartSides(t, node, 7)
	ways := []struct {
		name, params string
		proxy        harness.Endpoint
	}{
		{"without pushdown", "?pushdown=false", sides.Roomy.Uncached()},
		{"by default", "", sides.Roomy},
		{"with tiny pages", "", sides.Cramped},
	}
	// The shortest failures are the easiest to understand.
	slices.SortStableFunc(cases.Queries, func(a, b query) int { return cmp.Compare(len(a.Text), len(b.Text)) })
	failures := 0
	for i, q := range cases.Queries {
		body := map[string]string{"query": strings.ReplaceAll(q.Text, "~", prefix)}
		for _, way := range ways[:max(len(ways)-i%crampedEvery, 2)] {
			if difference := q.difference(way.proxy.Do(t, http.MethodPost, "/_plugins/_sql"+way.params, body)); difference != "" {
				if failures++; failures <= mostShown {
					t.Errorf("seed %d, %s: %s\n%s", seed, way.name, q.Text, difference)
				}
				break
			}
		}
	}
	t.Logf("%d of %d queries differ", failures, len(cases.Queries))
}

func (q query) difference(reply harness.Reply) string {
	if reply.Status != http.StatusOK {
		return fmt.Sprintf("HTTP %d: %.400s", reply.Status, reply.Get("error.details").Str)
	}
	got, want := q.printed(reply.Get("datarows")), q.printed(gjson.ParseBytes(q.Rows))
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			return fmt.Sprintf("from row %d\ngot  %d rows, %.300s\nwant %d rows, %.300s",
				i, len(got), fmt.Sprint(got[i:]), len(want), fmt.Sprint(want[i:]))
		}
	}
	return ""
}

// printed writes numbers to a float's precision, and sorts rows that may come in any order.
func (q query) printed(rows gjson.Result) (lines []string) {
	for _, row := range rows.ForEach {
		var cells []string
		for _, cell := range row.ForEach {
			switch {
			case cell.Type == gjson.String:
				cells = append(cells, strconv.Quote(cell.Str))
			case cell.Type != gjson.Number:
				cells = append(cells, cell.Raw)
			case cell.Num == 0: // of either sign
				cells = append(cells, "0")
			default:
				cells = append(cells, strconv.FormatFloat(cell.Num, 'g', 7, 64))
			}
		}
		lines = append(lines, "("+strings.Join(cells, ", ")+")")
	}
	if !q.Ordered {
		slices.Sort(lines)
	}
	return lines
}
