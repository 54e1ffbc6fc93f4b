// Package property checks that pushdown changes no answer. It generates queries
// from the steps that this folder's files register, and runs each over awkward
// data with pushdown off, on, and on with tiny pages.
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

func TestPushdownChangesNoAnswer(t *testing.T) {
	const mostFailures = 8
	seed, count := harness.Exploration(1, 300)
	node := harness.Node(t)
	sources := load(t, node, rand.New(rand.NewPCG(seed, 0)))
	s := harness.StartSides(t, node, 11)
	var failures, withRows uint64
	for i := range count {
		r := rand.New(rand.NewPCG(seed, i+1))
		prefixes := generate(r, pick(r, sources...))
		difference, rows := compare(t, s, prefixes[len(prefixes)-1])
		if rows > 0 {
			withRows++
		}
		if difference == "" {
			continue
		}
		for _, prefix := range prefixes {
			if shorter, _ := compare(t, s, prefix); shorter != "" {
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
func compare(t *testing.T, s harness.Sides, q generated) (difference string, rows int) {
	reference := s.Roomy.PPL(t, q.text, "pushdown=false")
	if reference.Status != http.StatusOK {
		// Pushdown may skip the row on which an expression fails.
		if reference.Get("error.code").Str == "EVALUATION_ERROR" {
			return "", 0
		}
		return fmt.Sprintf("%s\nfails: %.500s", q.text, reference.Get("error").Raw), 0
	}
	rows = int(reference.Get("size").Int())
	for _, proxy := range []harness.Endpoint{s.Roomy, s.Cramped} {
		if found := harness.Difference(proxy.PPL(t, q.text), reference, q.ordered); found != "" {
			return fmt.Sprintf("%s\ndiffers (tiny pages: %t) %s", q.text, proxy.URL == s.Cramped.URL, found), rows
		}
	}
	return "", rows
}
