// Package property checks that pushdown changes no answer. It generates queries
// from the steps that this folder's files register, and runs each over awkward
// data with pushdown off, on, and on with tiny pages.
//
// PROPERTY_SEED and PROPERTY_QUERIES choose other and more queries.
package property

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

func setting(variable string, fallback uint64) uint64 {
	if n, err := strconv.ParseUint(os.Getenv(variable), 10, 64); err == nil {
		return n
	}
	return fallback
}

type sides struct{ roomy, cramped harness.Endpoint }

func TestPushdownChangesNoAnswer(t *testing.T) {
	const mostFailures = 8
	node, seed, count := harness.Node(t), setting("PROPERTY_SEED", 1), setting("PROPERTY_QUERIES", 300)
	sources := load(t, node, rand.New(rand.NewPCG(seed, 0)))
	s := sides{
		roomy:   harness.StartProxy(t, node.URL, "").With("Cache-Control", "no-cache"),
		cramped: harness.StartProxy(t, node.URL, "page_size: 11\nlimits: {spill_after: 1}\n").With("Cache-Control", "no-cache"),
	}
	s.roomy.Client = &http.Client{Timeout: time.Minute}
	s.cramped.Client = s.roomy.Client
	var failures, withRows uint64
	for i := range count {
		r := rand.New(rand.NewPCG(seed, i+1))
		prefixes := generate(r, pick(r, sources...))
		difference, rows := s.compare(t, prefixes[len(prefixes)-1])
		if rows > 0 {
			withRows++
		}
		if difference == "" {
			continue
		}
		for _, prefix := range prefixes {
			if shorter, _ := s.compare(t, prefix); shorter != "" {
				difference = shorter
				break
			}
		}
		t.Errorf("seed %d, query %d: %s", seed, i, difference)
		if failures++; failures == mostFailures {
			t.FailNow()
		}
	}
	if withRows < count/2 {
		t.Errorf("only %d of %d queries gave rows, so the generators test little", withRows, count)
	}
}

// compare describes how pushdown changes the answer, if it does, and counts the rows.
func (s sides) compare(t *testing.T, q generated) (difference string, rows int) {
	reference := s.roomy.PPL(t, q.text, "pushdown=false")
	if reference.Status != http.StatusOK {
		// Pushdown may skip the row on which an expression fails.
		if reference.Get("error.code").Str == "EVALUATION_ERROR" {
			return "", 0
		}
		return fmt.Sprintf("%s\nfails: %.500s", q.text, reference.Get("error").Raw), 0
	}
	want := lines(reference, q.ordered)
	for _, proxy := range []harness.Endpoint{s.roomy, s.cramped} {
		got := lines(proxy.PPL(t, q.text), q.ordered)
		if slices.Equal(got, want) {
			continue
		}
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		return fmt.Sprintf("%s\ndiffers from line %d (tiny pages: %t)\n on: %d lines, %.400s\noff: %d lines, %.400s",
			q.text, at, proxy.URL == s.cramped.URL, len(got), strings.Join(got[at:], " "), len(want), strings.Join(want[at:], " ")), len(want) - 1
	}
	return "", len(want) - 1
}

// lines prints the schema and each row, with fractions rounded as float sums need.
func lines(reply harness.Reply, ordered bool) []string {
	if reply.Status != http.StatusOK {
		return []string{reply.Get("error|@ugly").Raw}
	}
	var rows []string
	for _, row := range reply.Get("datarows").ForEach {
		rows = append(rows, printed(row))
	}
	if !ordered {
		slices.Sort(rows)
	}
	return append([]string{reply.Get("schema|@ugly").Raw}, rows...)
}

func printed(cell gjson.Result) string {
	switch {
	case cell.IsArray():
		var items []string
		for _, item := range cell.ForEach {
			items = append(items, printed(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case cell.Type == gjson.Number && strings.ContainsAny(cell.Raw, ".eE"):
		if math.Abs(cell.Num) < 1e-9 {
			return "0.0"
		}
		return strconv.FormatFloat(cell.Num, 'e', 8, 64)
	}
	return cell.Get("@ugly").Raw
}
