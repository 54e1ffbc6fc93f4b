// Package property checks that pushdown and the cache change no answer. It generates
// queries from the steps that this folder's files register. Each runs over awkward data
// with drifting mappings, as users send it and in other ways, before and after a write.
//
// PROPERTY_SEED and PROPERTY_QUERIES choose other and more queries.
package property

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestPushdownAndCacheChangeNoAnswer(t *testing.T) {
	const mostFailures, queriesPerWrite = 8, 25
	seed, count := harness.Exploration(1, 250)
	node := harness.Node(t)
	data := load(t, node, rand.New(rand.NewPCG(seed, 0)))
	s := harness.StartSides(t, node, 11)
	var failures, withRows uint64
	ask := func(from uint64, when string) {
		for i := from; i < min(from+queriesPerWrite, count); i++ {
			r := rand.New(rand.NewPCG(seed, i+1))
			difference, rows := compareShortest(t, s, generate(r, data.source(r)))
			if rows > 0 {
				withRows++
			}
			if difference != "" {
				t.Errorf("seed %d, query %d, %s: %s", seed, i, when, difference)
				failures++
			}
			if failures == mostFailures {
				t.FailNow()
			}
		}
	}
	for from := uint64(0); from < count; from += queriesPerWrite {
		ask(from, "before a write")
		data.write()
		ask(from, "after a write")
	}
	if withRows < count {
		t.Errorf("only %d of %d runs gave rows, so the generators test little", withRows, 2*count)
	}
}

// compareShortest compares the whole query, and reports its shortest beginning that differs.
func compareShortest(t *testing.T, s harness.Sides, prefixes []generated) (difference string, rows int) {
	difference, rows = compare(t, s, prefixes[len(prefixes)-1])
	if difference == "" {
		return "", rows
	}
	for _, prefix := range prefixes {
		if shorter, _ := compare(t, s, prefix); shorter != "" {
			return shorter, rows
		}
	}
	return difference, rows
}

// compare describes how an answer differs from the reference, if one does, and counts the rows.
func compare(t *testing.T, s harness.Sides, q generated) (difference string, rows int) {
	reference := s.Reference(t, q.text)
	if reference.Status != http.StatusOK {
		// Pushdown may skip the row on which an expression fails.
		if reference.Get("error.code").Str == "EVALUATION_ERROR" {
			return "", 0
		}
		return fmt.Sprintf("%s\nfails: %.500s", q.text, reference.Get("error").Raw), 0
	}
	rows = int(reference.Get("size").Int())
	for _, way := range []struct {
		name  string
		proxy harness.Endpoint
	}{{"by default", s.Roomy}, {"with no-cache", s.Roomy.Uncached()}, {"with tiny pages", s.Cramped}} {
		if found := harness.Difference(way.proxy.PPL(t, q.text), reference, q.ordered); found != "" {
			return fmt.Sprintf("%s\ndiffers %s %s", q.text, way.name, found), rows
		}
	}
	return "", rows
}
