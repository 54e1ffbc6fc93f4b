package bench

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// BenchmarkJobs asks each query plainly and as a job, with nothing kept. The job is polled for each change.
// BENCH_OUTAGE_DOCS (1000000) sizes the data, and BENCH_RUNS (3) is the runs of which the median counts.
func BenchmarkJobs(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	week := s.Outage(number("BENCH_OUTAGE_DOCS", 1_000_000))
	s.Proxy = s.StartProxy(s.Node.URL, "")
	// Each result has its count first.
	for _, q := range []question{
		withoutLiteral,
		{name: "rex, by code", ppl: `rex field=message "code=(?<code>\d+)" | stats count() by code`},
		{name: "patterns", ppl: `patterns message mode=aggregation | fields pattern_count, patterns_field`},
	} {
		if s.Wants(q.name) {
			s.compareJob("a job: "+q.name, week+" | "+q.ppl)
		}
	}
}

func (s *Suite) compareJob(work, query string) {
	pids := []int{s.NodeProcess(), s.Proxy.Process.Pid}
	taken := map[string][]time.Duration{}
	measure := func(side string, ask func()) {
		s.Node.Must(s.B, http.MethodPost, "/bench-outage-*/_cache/clear?request=true&query=true", nil)
		started, used := time.Now(), s.CPU(pids...)
		ask()
		taken[side] = append(taken[side], time.Since(started))
		taken[side+" CPU"] = append(taken[side+" CPU"], s.CPU(pids...)-used)
	}
	var plain, first, final harness.Reply
	for range 1 + number("BENCH_RUNS", 3) {
		measure("plain", func() { plain = s.Proxy.PPL(s.B, query) })
		measure("job", func() {
			var toFirst time.Duration
			first, final, toFirst = s.runJob(query)
			taken["first"] = append(taken["first"], toFirst)
		})
		if difference := harness.Difference(final, plain, true); difference != "" || plain.Get("total").Int() == 0 {
			s.B.Fatalf("%s: %s", work, difference)
		}
	}
	median := func(name string) time.Duration {
		warm := slices.Sorted(slices.Values(taken[name][1:]))
		return warm[len(warm)/2]
	}
	share := float64(median("first")) / float64(median("plain"))
	s.Figure(work+", first rows", fmt.Sprintf("after %s, which is %.0f%% of the plain query's %s",
		milliseconds(median("first")), 100*share, milliseconds(median("plain"))), "within 10%", share <= 0.1)
	found, large := largeGroupsIn(first, plain)
	s.Figure(work+", groups", fmt.Sprintf("the first rows, from %.1f%% of the documents, have %d of the %d groups with 1%% of the rows",
		100*first.Get("progress.fraction_read").Num, found, large), "all", found == large)
	cost := float64(median("job CPU")) / float64(median("plain CPU"))
	s.Figure(work+", cost", fmt.Sprintf("%s of CPU against %s: %.2f×, in %.2f× the time", milliseconds(median("job CPU")),
		milliseconds(median("plain CPU")), cost, float64(median("job"))/float64(median("plain"))), "at most 1.15×", cost <= 1.15)
}

// runJob returns the first reply that has rows, the last, and the time to the first.
func (s *Suite) runJob(query string) (first, last harness.Reply, toFirst time.Duration) {
	started := time.Now()
	last = s.Proxy.Must(s.B, http.MethodPost, "/_plugins/_ppl", map[string]string{"query": query, "wait_for_completion_timeout": "1ms"})
	path := "/_plugins/_ppl/jobs/" + last.Get("id").Str
	for last.Get("status").Str == "RUNNING" {
		params := "?wait_for_completion_timeout=60s&after_sequence=" + last.Get("sequence").Raw
		last = s.Proxy.Must(s.B, http.MethodGet, path+params, nil)
		if toFirst == 0 && last.Get("total").Int() > 0 {
			first = last
			toFirst = time.Since(started)
		}
	}
	s.Proxy.Must(s.B, http.MethodDelete, path, nil)
	return first, last, toFirst
}

// largeGroupsIn counts the groups that have 1% of the whole answer's rows, and those of them that an early one has.
func largeGroupsIn(early, whole harness.Reply) (found, large int) {
	keyOf := func(row string) string { return row[strings.IndexByte(row, ','):] }
	shown := map[string]bool{}
	for _, row := range early.Get("datarows").ForEach {
		shown[keyOf(row.Raw)] = true
	}
	var total float64
	for _, count := range whole.Get("datarows.#.0").ForEach {
		total += count.Num
	}
	for _, row := range whole.Get("datarows").ForEach {
		if row.Get("0").Num >= total/100 {
			large++
			if shown[keyOf(row.Raw)] {
				found++
			}
		}
	}
	return found, large
}
