package bench

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

func BenchmarkCache(b *testing.B) {
	const days, daily = 30, "bench-day-*"
	s := Setup(b)
	cached := harness.StartProxy(b, s.Node.URL, "").Endpoint
	versus := func(query string) (Side, Side) {
		uncached := s.PPLAt("uncached", s.Proxy.Endpoint, query)
		uncached.Slow = true
		return s.PPLAt("pplproxy", cached, query), uncached
	}
	hit, uncached := versus("source=" + Logs + " | stats sum(crc32(message)) by level")
	s.Compare("repeated scan-bound query", 30, hit, uncached).Faster("uncached", 100)

	logs := func(day int) sample.Logs {
		return sample.Logs{Count: s.Docs / days, Start: Start.AddDate(0, 0, day), Period: 24 * time.Hour, Seed: uint64(day)}
	}
	for day := range days {
		s.Ensure(sample.Index{Name: fmt.Sprintf("bench-day-%02d", day), Settings: Settings(2), Mapping: sample.LogsMapping, Count: logs(day).Count, Append: logs(day).Append})
	}
	hit, _ = versus("source=" + daily + " | stats count() by level")
	s.Compare("cache hit on 60 shards", 100, hit, Side{Name: "its validity requests", Run: func() Answer {
		const copies = "indices.*.shards.*."
		s.Node.Must(b, http.MethodGet, "/"+daily+"/_mapping", nil)
		s.Node.Must(b, http.MethodGet, "/"+daily+"/_settings?flat_settings=true", nil)
		s.Node.Must(b, http.MethodPost, "/"+daily+"/_search?request_cache=false&filter_path=profile.shards.id,profile.shards.searches.query.description",
			`{"size": 0, "terminate_after": 1, "track_total_hits": false, "profile": true}`)
		s.Node.Must(b, http.MethodGet, "/"+daily+"/_stats/refresh?level=shards&filter_path="+
			copies+"routing.node,"+copies+"refresh.external_total,"+copies+"commit.id,"+copies+"seq_no.max_seq_no", nil)
		return nil
	}}).AtMost("its validity requests", 1.5, 0)

	// Each round writes to the last day and slides the range. Rewriting a document keeps the count.
	last := fmt.Sprintf("/bench-day-%02d", days-1)
	id := s.Search(last[1:], `{"size": 1}`).Get("hits.hits.0._id").Str
	round := 0
	write := Side{Name: "write", Run: func() Answer {
		round++
		s.Node.Must(b, http.MethodPut, last+"/_doc/"+id+"?refresh=true", string(logs(days-1).Append(nil, 0)))
		return nil
	}}
	dashboard := func(name string, proxy harness.Endpoint) Side {
		return Side{Name: name, Run: func() Answer {
			from := fmt.Sprintf("source=%s | where @timestamp >= '%s' | ", daily, Start.Add(time.Duration(round-100)*time.Second).Format(time.DateTime))
			histogram := s.PPLAt(name, proxy, from+"stats count() by span(@timestamp, 1d)").Run()
			patterns := s.PPLAt(name, proxy, from+"patterns message method=brain mode=aggregation | fields patterns_field, pattern_count").Run()
			return func() []string { return append(histogram(), patterns()...) }
		}}
	}
	write.Run()
	const runs = 9 // and so three to warm up, which make the slices
	s.Compare("histogram and patterns over 30 daily indices, one being written", runs,
		dashboard("pplproxy", cached), dashboard("uncached", s.Proxy.Endpoint), write).Faster("uncached", 10)
}
