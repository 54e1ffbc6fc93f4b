package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/pattern"
	"pplproxy/internal/sample"
)

func patternsQuery(index, method string) string {
	return "source=" + index + " | patterns message method=" + method + " mode=aggregation"
}

// countsOnly makes a side answer with each pattern and its count, though it fetched the samples too.
func (s *Suite) countsOnly(query string) Side {
	return Side{Name: "pplproxy", Run: func() Answer {
		reply := s.Proxy.PPL(s.B, query)
		return func() (rows []string) {
			for _, row := range reply.Get("datarows").ForEach {
				rows = append(rows, Row(row.Get("0"), row.Get("1")))
			}
			return rows
		}
	}}
}

// replayedSimplePatterns is the plugin's request shape, with Painless for its own
// script engine: the expression in a composite and again in value_count, and top_hits.
func (s *Suite) replayedSimplePatterns() Side {
	script := map[string]any{"source": `/[a-zA-Z0-9]+/.matcher(params._source.message).replaceAll('<*>')`}
	return Side{Name: "plugin shape", Slow: true, Run: func() Answer {
		composite := map[string]any{"size": 10_000, "sources": []any{
			map[string]any{"pattern": map[string]any{"terms": map[string]any{"script": script, "missing_bucket": true}}},
		}}
		reply := s.Search(Logs, map[string]any{"size": 0, "aggs": map[string]any{"groups": map[string]any{
			"composite": composite,
			"aggs": map[string]any{
				"count":   map[string]any{"value_count": map[string]any{"script": script}},
				"samples": map[string]any{"top_hits": map[string]any{"size": 10, "_source": []string{"message"}}},
			},
		}}})
		var rows []string
		for _, bucket := range reply.Get("aggregations.groups.buckets").ForEach {
			rows = append(rows, Row(bucket.Get("key.pattern"), bucket.Get("count.value")))
		}
		return func() []string { return rows }
	}}
}

func BenchmarkPatterns(b *testing.B) {
	s := Setup(b)
	pull, simple := s.Pull(Logs, "message"), patternsQuery(Logs, "simple_pattern")
	s.Compare("simple patterns, aggregated", 5, s.countsOnly(simple), pull, s.replayedSimplePatterns()).
		Faster("pull", 2).Faster("plugin shape", 3)
	share := 100 * float64(s.BytesMoved(simple)) / float64(s.Scan(Logs, []string{"message"}, func(gjson.Result) {}))
	s.Figure("simple patterns, bytes moved", fmt.Sprintf("%.2f%% of pull's", share), "under 2%", share < 2)

	brain := patternsQuery(Logs, "brain")
	s.Compare("Brain patterns, aggregated", 5, s.PPL(brain), pull).Faster("pull", 1.5)
	s.Compare("automatic patterns, aggregated", 5, s.PPL(patternsQuery(Logs, "auto")), pull).Faster("pull", 1.5)

	// Labels may group a few lines otherwise than aggregation mode, so only the times compare.
	s.Compare("Dashboards' count of Brain labels", 5,
		s.PPL("source="+Logs+" | patterns message method=brain mode=label | stats count() as n, take(message, 1) by patterns_field | sort - n"),
		s.PPLAt("aggregation mode", s.Proxy.Endpoint, brain).Unchecked(),
	).AtMost("aggregation mode", 1.1, 0)
}

// BenchmarkPatternsMap masks and counts on one goroutine.
func BenchmarkPatternsMap(b *testing.B) {
	s, lines := &Suite{B: b}, make([]string, 200_000)
	logs := sample.Logs{Count: len(lines), Start: Start, Seed: 1}
	for i := range lines {
		lines[i] = gjson.GetBytes(logs.Append(nil, i), "message").Str
	}
	for _, name := range []string{pattern.Brain, "auto"} {
		method, _ := pattern.Lookup(name)
		mask, err := method.NewMasker("", 0)
		counts, started := map[string]int{}, time.Now()
		for i := 0; i < len(lines) && err == nil; i++ {
			var sequence []byte
			sequence, err = mask(lines[i])
			counts[string(sequence)]++
		}
		if err != nil {
			b.Fatal(err)
		}
		rate := float64(len(lines)) / time.Since(started).Seconds()
		s.Figure("the Go map of "+name+", one core", fmt.Sprintf("%.0f lines/s, into %d sequences", rate, len(counts)), "250,000 lines/s", rate >= 250_000)
	}
}

func BenchmarkPatternsAtScale(b *testing.B) {
	s := Setup(b)
	measure := func(index string) (seconds, memory float64) {
		proxy := s.StartProxy(s.Node.URL, "")
		defer proxy.Kill()
		side := s.PPLAt("pplproxy", proxy.Endpoint, patternsQuery(index, "brain"))
		return s.Compare("Brain on "+index, 3, side).Median[side.Name].Seconds(), s.PeakMemory(proxy)
	}
	largeTime, largeMemory := measure(s.Large())
	smallTime, smallMemory := measure(Logs)
	s.Figure("Brain on ten times the lines, time", fmt.Sprintf("%.1f s against %.1f s: %.1f×", largeTime, smallTime, largeTime/smallTime),
		"at most 11×", largeTime <= 11*smallTime)
	s.Figure("Brain on ten times the lines, memory", fmt.Sprintf("%.0f MiB against %.0f MiB: %.2f×", largeMemory, smallMemory, largeMemory/smallMemory),
		"at most 2×", largeMemory <= 2*smallMemory)
}
