package bench

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

// BenchmarkLive refreshes a sliding 18 hours of an index that gains 0.1% between refreshes.
func BenchmarkLive(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	const index = "bench-live"
	logs := sample.Logs{Count: 4 * number("BENCH_DOCS", 500_000), Start: Start, Period: 24 * time.Hour, Seed: 1}
	s.Node.Do(b, http.MethodPost, "/"+index+"/_delete_by_query?refresh=true", fmt.Sprintf(`{"query": {"range": {"id": {"gte": %d}}}}`, logs.Count))
	s.Ensure(sample.Index{Name: index, Settings: Settings(2), Mapping: sample.LogsMapping, Count: logs.Count, Append: logs.Append})
	written := logs.Count
	write := Side{Name: "write", Run: func() Answer {
		var bulk []byte
		for range logs.Count / 1000 {
			bulk = append(logs.Append(append(bulk, "{\"index\": {}}\n"...), written), '\n')
			written++
		}
		s.Node.Must(b, http.MethodPost, "/"+index+"/_bulk?refresh=true", string(bulk))
		return nil
	}}
	proxy := asUser(s, s.Node.URL, "")
	for _, w := range []struct {
		name, steps string
		times       float64
	}{
		{"patterns", "patterns message method=brain mode=aggregation | fields patterns_field, pattern_count", 50},
		{"stats over rex", "rex field=message '^(?<word>\\w+)' | stats count() by word", 50},
		{"stats over spath", "spath input=body path=user.plan output=plan | stats count() by plan", 50},
		{"stats over an unmapped field", "stats count() by extra.zone", 50},
		{"histogram by service", "stats count() by span(@timestamp, 30m), service", 10},
	} {
		if !s.Wants(w.name) {
			continue
		}
		refresh := func(name string, at harness.Endpoint) Side {
			return Side{Name: name, Run: func() Answer {
				now := Start.Add(logs.Period / time.Duration(logs.Count) * time.Duration(written))
				return s.PPLAt(name, at, fmt.Sprintf("source=%s | where @timestamp >= '%s' and @timestamp <= '%s' | %s",
					index, now.Add(-18*time.Hour).Format(time.DateTime), now.Format(time.DateTime), w.steps)).Run()
			}}
		}
		cached, uncached := refresh("pplproxy", proxy.Endpoint), refresh("no cache", proxy.Uncached())
		uncached.Run()
		var took [2]time.Duration
		for i := range took { // the first run is whole, and the second makes the slices
			started := time.Now()
			cached.Run()
			took[i] = time.Since(started)
			write.Run()
		}
		var whole []time.Duration
		for range 2 {
			times := s.Compare(w.name, 1, cached, uncached).Median
			whole = append(whole, times["no cache"])
			write.Run()
		}
		again := s.Compare(w.name, 15, cached.Unchecked(), write).Median["pplproxy"]
		plain := min(whole[0], whole[1])
		ratio := float64(plain) / float64(again)
		s.Figure("refresh of "+w.name, fmt.Sprintf("%s against %s: %.3g× faster", milliseconds(again), milliseconds(plain), ratio), fmt.Sprintf("%g× faster", w.times), ratio >= w.times)
		s.Figure("its first and second run", fmt.Sprintf("%.2f× and %.2f× the time", float64(took[0])/float64(plain), float64(took[1])/float64(plain)),
			"first at most 1.2×", took[0] <= plain*12/10+2*time.Millisecond)
	}
}
