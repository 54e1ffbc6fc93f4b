package bench

import (
	"os"
	"slices"
	"testing"

	"pplproxy/compat-tests/harness"
)

// withoutWords needs no literal that a prefilter could use, so that its scripts read every document.
const withoutWords = `rex field=message "=(?<ms>\d+)ms" | where isnotnull(ms) | eval ms = cast(ms as int)`

// scripted are questions whose reads take several requests.
var scripted = []question{
	{
		name: "rex, then eventstats",
		ppl:  withoutWords + ` | fields ms, app.name | eventstats avg(ms) as usual by app.name | where ms > 12 * usual | stats count() by app.name`,
	},
	{name: "rex, then streamstats", ppl: withoutWords + ` | sort @timestamp | streamstats window=4 max(ms) as lately | stats sum(lately)`},
	{name: "rex, then many groups", ppl: withoutWords + ` | stats max(ms) as worst by trace | stats count(), sum(worst)`},
	{name: "rex, then few groups", ppl: withoutWords + ` | stats max(ms) by app.name`},
	{name: "diff of a regex", ppl: `diff regexp_match(message, '\d{4}ms') by app.name, app.build, level`},
}

// BenchmarkOnePass counts the CPU time of queries that are each the first that a proxy is asked, so that no
// column is kept. It uses the data of BenchmarkInvestigation.
func BenchmarkOnePass(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	v := &investigation{Suite: s, loader: s, users: [2]harness.Endpoint{s.Node.As("ana", "ana")}, node: s.NodeProcess()}
	documents := number("BENCH_OUTAGE_DOCS", 1_000_000)
	whole, tenth := v.load(documents), v.load(documents/10)
	questions := slices.DeleteFunc(slices.Concat([]question{rareLike, rareRex}, scripted), func(q question) bool { return !v.Wants(q.name) })
	for _, q := range questions {
		// A plain scan gives the right answer. The node then compiles the scripts on the smaller data.
		reference := v.own()
		for _, w := range []week{tenth, whole} {
			w.answers[q.name] = reference.at.PPL(b, w.query(q), "pushdown=false")
		}
		reference.proxy.Kill()
		v.askOnce(v.own, tenth, q)
		small, ours := totalOf(v.askOnce(v.own, tenth, q)), totalOf(v.askOnce(v.own, whole, q))
		v.cheaper(q.name+", on ten times the documents", ours, "a tenth", small, 1/11.0)
		if binary := os.Getenv("BENCH_BASELINE"); binary != "" {
			baseline := func() asker { return v.startProxy(baselineName, binary) }
			v.askOnce(baseline, tenth, q)
			v.cheaper(q.name+", asked first", ours, baselineName, totalOf(v.askOnce(baseline, whole, q)), 1/1.1)
		}
	}
}
