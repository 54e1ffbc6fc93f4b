package grouping

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

var (
	names   = slices.Sorted(maps.Keys(fields))
	numbers = []string{"n", "n", "ns", "big", "d", "f", "scaled", "twice", "part"}
	filters = []string{"", "", "", "| where n > 0", "| where word != 'a'", "| where note = 'far too long'", "| where n > 1000"}
	evals   = `| eval twice = n * 2, lower = lower(word), positive = n > 0, part = if(ok, n, 0),
		size = case(n < 0, 'below', n > 9 or ok, 'large', ns = 1, 'below')`
	computed = []string{"twice", "lower", "positive", "size"}
	spans    = []string{
		"span(n, 10)", "span(ns, 2)", "span(d, 0.5)", "span(f, 2)", "span(big, 10)", "span(@timestamp, 90m)", "span(@timestamp, 1w)",
		"span(@timestamp, 2w)", "span(@timestamp, 1M)", "span(@timestamp, 2M)", "span(@timestamp, 1q)", "span(day, 1w)", "span(day, 2y)",
		"span(nanos, 1d)", "span(times, 2M)",
	}
	bins = []string{"n span=10", "ns span=2", "@timestamp span=1mon", "@timestamp span=2h aligntime='@d+1h'", "day span=1d"}
)

func anyField(r *rand.Rand) string {
	if r.IntN(5) == 0 {
		return pick(r, computed...)
	}
	return pick(r, names...)
}

func several(r *rand.Rand, most int, item func(*rand.Rand) string) string {
	var items []string
	for range 1 + r.IntN(most) {
		if next := item(r); !slices.Contains(items, next) {
			items = append(items, next)
		}
	}
	return strings.Join(items, ", ")
}

func measure(r *rand.Rand) string {
	switch r.IntN(8) {
	case 0:
		return pick(r, "count()", "count(eval(n > 1 or ok))", "sum(n + 100)", "sum(if(n > 0, 1, 0))", "count(if(ok, word, null))", "sum(2)")
	case 1, 2:
		return pick(r, "sum", "avg", "min", "max") + "(" + pick(r, numbers...) + ")"
	case 3:
		return pick(r, "var_samp", "stddev_pop", "median", "p90") + "(" + pick(r, numbers...) + ")"
	case 4:
		return pick(r, "first", "last", "earliest", "latest", "take", "list") + "(" + anyField(r) + ")"
	}
	// The cluster's approximate count tells -0.0 from 0.0.
	return strings.Replace(pick(r, "count", "min", "max", "dc", "values")+"("+anyField(r)+")", "dc(zero)", "dc(d)", 1)
}

// sortKey leaves out zero, since an index sorts -0.0 before 0.0.
func sortKey(r *rand.Rand) string {
	return pick(r, "", "- ") + strings.Replace(pick(r, "@timestamp", "@timestamp", "times", anyField(r)), "zero", "d", 1)
}

func statsQuery(r *rand.Rand) string {
	measures := several(r, 2, measure)
	switch r.IntN(8) {
	case 0:
		return "| stats " + measures
	case 1:
		return fmt.Sprintf("| %s %d usenull=%t %s %s", pick(r, "top", "rare"), 1+r.IntN(3), r.IntN(2) == 0, anyField(r), pick(r, "", "", "by id"))
	case 2:
		bin := pick(r, bins...)
		return fmt.Sprintf("| bin %s as label | stats bucket_nullable=%t %s by label %s", bin, r.IntN(2) == 0, measures, pick(r, "", ", word"))
	case 3, 4:
		return fmt.Sprintf("| stats %s by %s %s", measures, pick(r, spans...), pick(r, "", ", "+anyField(r)))
	}
	return fmt.Sprintf("%s | stats bucket_nullable=%t %s by %s %s",
		pick(r, "", "", "| sort "+sortKey(r)), r.IntN(3) > 0, measures, several(r, 2, anyField), pick(r, "", "", "| head 3", "| head 2 from 2"))
}

func dedupQuery(r *rand.Rand) string {
	return fmt.Sprintf("%s | dedup %d %s keepempty=%t consecutive=%t %s %s | fields id, size",
		pick(r, "", "| sort "+several(r, 2, sortKey)), pick(r, 1, 1, 1, 2, 101), several(r, 2, anyField), r.IntN(4) == 0, r.IntN(12) == 0,
		pick(r, "", "", "", "order by "+sortKey(r)), pick(r, "", "", "| head 4"))
}

// TestPushdownKeepsAnswers compares every strategy with the coordinator, rows in
// order. PROPERTY_SEED and PROPERTY_QUERIES choose other and more queries.
func TestPushdownKeepsAnswers(t *testing.T) {
	seed, count := harness.Exploration(0, 100)
	r, node := rand.New(rand.NewPCG(seed, 1)), harness.Node(t)
	prefix := node.Prefix(t)
	load(t, node, r, prefix+"a", 3, 50)
	load(t, node, r, prefix+"b", 1, 15, "n", "ok", "addr", "day", "d", "note", "times")
	sides := harness.StartSides(t, node, 7)
	for _, kind := range []struct {
		generate   func(*rand.Rand) string
		strategies []string
	}{
		{statsQuery, []string{"", "terms", "topTerms", "scan"}},
		{dedupQuery, []string{"", "composite", "terms", "extremes", "collapse", "earlyStop"}},
	} {
		for range count {
			query := fmt.Sprintf("source=%s%s %s %s %s", prefix, pick(r, "a", "a", "*"), pick(r, filters...), evals, kind.generate(r))
			want := sides.Reference(t, query)
			if want.Status != http.StatusOK {
				t.Fatalf("%s: %s", query, want.Body)
			}
			for _, strategy := range kind.strategies {
				proxy := pick(r, sides.Roomy, sides.Cramped)
				if found := harness.Difference(proxy.PPL(t, query, "strategy="+strategy), want, true); found != "" {
					t.Errorf("%s\ndiffers (strategy %q, tiny pages: %t) %s", strings.Replace(query, evals, "...", 1), strategy, proxy.URL == sides.Cramped.URL, found)
					break
				}
			}
		}
	}
}
