package bench

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

const wideDays, wideFields = 300, 1600

// wideMapping drifts: each week has a field that the others lack.
func wideMapping(day int) string {
	var sparse strings.Builder
	for i := range wideFields {
		fmt.Fprintf(&sparse, `"attribute_%d": {"type": "keyword", "ignore_above": 1024}, `, i)
	}
	return strings.Replace(sample.LogsMapping, `{"properties": {`, fmt.Sprintf(`{"properties": {%s"week_%d": {"type": "long"}, `, sparse.String(), day/7), 1)
}

const wideSettings = `{"number_of_shards": 1, "number_of_replicas": 0, "mapping.total_fields.limit": 2000}`

// wideLogs are few on all days but the last.
func wideLogs(day int) sample.Logs {
	logs := sample.Logs{Count: 100, Start: Start.AddDate(0, 0, day), Period: 24 * time.Hour, Seed: uint64(day)}
	if day == wideDays-1 {
		logs.Count = 200_000
	}
	return logs
}

// ensureStream fills a data stream with the last 30 days, one in each backing index.
func ensureStream(s *Suite, name string) {
	const days, bulkSize = 30, 5000
	if s.Node.Do(s.B, http.MethodGet, "/"+name+"/_count", nil).Get("count").Int() == int64((days-1)*wideLogs(0).Count+wideLogs(wideDays-1).Count) {
		return
	}
	s.Node.Do(s.B, http.MethodDelete, "/_data_stream/"+name, nil)
	for day := wideDays - days; day < wideDays; day++ {
		s.Node.Must(s.B, http.MethodPut, "/_index_template/"+name,
			fmt.Sprintf(`{"index_patterns": [%q], "data_stream": {}, "template": {"settings": %s, "mappings": %s}}`, name, wideSettings, wideMapping(day)))
		if day > wideDays-days {
			s.Node.Must(s.B, http.MethodPost, "/"+name+"/_rollover", nil)
		}
		logs := wideLogs(day)
		for from := 0; from < logs.Count; from += bulkSize {
			var bulk []byte
			for i := from; i < min(from+bulkSize, logs.Count); i++ {
				bulk = append(logs.Append(append(bulk, "{\"create\": {}}\n"...), i), '\n')
			}
			s.Node.Must(s.B, http.MethodPost, "/"+name+"/_bulk?filter_path=errors", string(bulk))
		}
	}
	s.Node.Must(s.B, http.MethodPost, "/"+name+"/_forcemerge", nil)
	s.Node.Must(s.B, http.MethodPost, "/"+name+"/_refresh", nil)
}

const wideStream = "bench-stream"

func ensureWide(s *Suite) {
	for day := range wideDays {
		logs := wideLogs(day)
		name := fmt.Sprintf("bench-wide-%03d", day)
		s.Ensure(sample.Index{Name: name, Settings: wideSettings, Mapping: wideMapping(day), Count: logs.Count, Append: logs.Append})
		if day >= wideDays-30 {
			s.Node.Do(s.B, http.MethodPut, "/"+name+"/_alias/bench-month", nil)
		}
	}
	ensureStream(s, wideStream)
}

// BenchmarkWide asks hundreds of wide daily indices about a sliding 15 minutes.
func BenchmarkWide(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	ensureWide(s)
	compareWide(s, "")
}

// BenchmarkWideSignedIn does so before the security plugin, with the official plugin's stock role.
func BenchmarkWideSignedIn(b *testing.B) {
	const user, password = "analyst", "kiln-Otter-58-quartz"
	secured := harness.StartSecuredNode(b, "4g")
	secured.Configure(b, http.MethodPut, "roles/ppl_full_access", harness.PluginRole)
	secured.Configure(b, http.MethodPut, "internalusers/"+user, map[string]any{"password": password, "opendistro_security_roles": []string{"ppl_full_access"}})
	loader := (&Suite{B: b, Node: secured.Admin}).Distant(0) // the sample loader knows no certificates
	ensureWide(&Suite{B: b, Node: harness.Endpoint{URL: loader.URL}})
	compareWide(&Suite{B: b, Node: secured.Node.As(user, password)}, "connection.ca_cert: "+secured.Authority.CertFile+"\n")
}

// compareWide gives each proxy some config, and asks it as it would the node.
func compareWide(s *Suite, config string) {
	startProxy := func(upstream, more string) *harness.Proxy {
		proxy := harness.StartProxy(s.B, upstream, config+more)
		maps.Copy(proxy.Header, s.Node.Header)
		return proxy
	}
	slide := 0
	window := func() (from, to time.Time) {
		slide++
		to = Start.AddDate(0, 0, wideDays).Add(-time.Hour + time.Duration(slide)*time.Millisecond)
		return to.Add(-15 * time.Minute), to
	}
	text := func(source, steps string) string {
		from, to := window()
		const layout = "2006-01-02 15:04:05.000"
		return fmt.Sprintf("source=%s | where @timestamp >= '%s' and @timestamp <= '%s' | %s", source, from.Format(layout), to.Format(layout), steps)
	}
	ask := func(name string, at harness.Endpoint, source, steps string) Side {
		return Side{Name: name, Run: func() Answer { return s.PPLAt(name, at, text(source, steps)).Run() }}.Unchecked()
	}
	const all, delay = "bench-wide-*", 100 * time.Millisecond
	near, relay := startProxy(s.Node.URL, ""), s.Distant(delay)
	hasPlugin, logSum := s.Node.PPL(s.B, "source=bench-wide-000 | head 1").Status == http.StatusOK, 0.0
	works := []struct {
		name, steps, floor string
		trips              float64
	}{
		{"stats", "stats count() by service", `"size": 0, "aggs": {"a": {"terms": {"field": "service", "size": 200}}}`, 1},
		{"timechart", "timechart span=1m count()", `"size": 0, "aggs": {"a": {"date_histogram": {"field": "@timestamp", "fixed_interval": "1m"}}}`, 1},
		{"sort | head", "sort - @timestamp | head 50", `"size": 50, "sort": [{"@timestamp": "desc"}]`, 1},
		{"dedup", "dedup service | fields service, id", `"size": 200, "collapse": {"field": "service"}, "sort": ["_seq_no"], "_source": ["service", "id"]`, 3},
		{"patterns", "patterns message method=brain mode=aggregation | fields patterns_field, pattern_count", `"size": 10000, "_source": ["message"]`, 0},
	}
	for _, w := range works {
		if !s.Wants(w.name) {
			continue
		}
		same := text(all, w.steps)
		s.Compare(w.name, 1, s.PPLAt("pplproxy", near.Endpoint, same), s.PPLAt("unpruned", near.Uncached(), same, "without=pruneIndices"))
		floor := func(source string) Side {
			return Side{Name: "floor", Run: func() Answer {
				from, to := window()
				s.Search(source, fmt.Sprintf(`{%s, "query": {"range": {"@timestamp": {"gte": %d, "lte": %d}}}}`, w.floor, from.UnixMilli(), to.UnixMilli()))
				return nil
			}}
		}
		s.Compare(w.name+", 300 indices", 60, ask("pplproxy", near.Endpoint, all, w.steps), floor(all), ask("30 indices", near.Endpoint, "bench-month", w.steps)).
			AtMost("floor", 2, 10*time.Millisecond).AtMost("30 indices", 2, 0)
		s.Compare(w.name+", a data stream", 60, ask("pplproxy", near.Endpoint, wideStream, w.steps), floor(wideStream)).AtMost("floor", 2, 10*time.Millisecond)
		if hasPlugin {
			logSum += math.Log(s.Compare(w.name, 7, ask("pplproxy", near.Endpoint, all, w.steps), ask("plugin", s.Node, all, w.steps)).Faster("plugin", 1).Ratio("plugin"))
		}
		far := startProxy(relay.URL, "")
		distant := ask("pplproxy", far.Endpoint, all, w.steps)
		relay.Requests.Store(0)
		distant.Run()
		cold := relay.Requests.Load()
		s.Figure(w.name+", cold", fmt.Sprint(cold, " requests"), "at most 12", cold <= 12)
		times := s.Compare(w.name, 9, distant, ask("near", near.Endpoint, all, w.steps)).Median
		relay.Bytes.Store(0)
		distant.Run()
		if trips := math.Round(float64(times["pplproxy"]-times["near"]) / float64(delay)); w.trips > 0 {
			s.Figure(w.name+", warm", fmt.Sprintf("%.0f round trips in a row, %d kB", trips, relay.Bytes.Load()/1000),
				fmt.Sprintf("%.0f, under 200 kB", w.trips), trips <= w.trips && relay.Bytes.Load() < 200_000)
		}
		far.Kill()
	}
	mean := math.Exp(logSum / float64(len(works)))
	if hasPlugin {
		s.Figure("geometric mean of these", fmt.Sprintf("%.3g× faster than the plugin", mean), "25× faster", mean >= 25)
	}

	compareFirstQueries(s, func(upstream string) *harness.Proxy { return startProxy(upstream, "") })

	small := startProxy(s.Node.URL, "limits.memory: 128MiB")
	var users sync.WaitGroup
	for user := range 32 {
		query := text(all, works[user%len(works)].steps)
		users.Go(func() { s.PPLAt("pplproxy", small.Endpoint, query).Run() })
	}
	users.Wait()
	peak := s.PeakMemory(small)
	s.Figure("32 cold queries at once, budget 128 MiB", fmt.Sprintf("%.0f MiB resident", peak), "under 256 MiB", peak < 256)
}

// BenchmarkSparse groups by a keyword with ignore_above that few documents have, while they are written.
func BenchmarkSparse(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	const index = "bench-sparse"
	document := func(out []byte, i int) []byte {
		if i%50 == 0 {
			return fmt.Appendf(out, `{"n": %d, "error": "kind %d"}`, i, i%7)
		}
		return fmt.Appendf(out, `{"n": %d}`, i)
	}
	s.Ensure(sample.Index{Name: index, Settings: Settings(1), Count: 300_000, Append: document, Mapping: `{"properties": {"error": {"type": "keyword", "ignore_above": 1024}}}`})
	write := Side{Name: "write", Run: func() Answer {
		s.Node.Must(b, http.MethodPost, "/"+index+"/_bulk?refresh=true", strings.Repeat("{\"index\": {}}\n{\"n\": 1}\n", 50))
		return nil
	}}
	floor := Side{Name: "DSL", Run: func() Answer {
		reply := s.Search(index, `{"size": 0, "aggs": {"a": {"terms": {"field": "error", "missing": ""}}}}`)
		return func() (rows []string) {
			reply.Get("aggregations.a.buckets").ForEach(func(_, bucket gjson.Result) bool {
				rows = append(rows, Row(bucket.Get("key")))
				return true
			})
			return rows
		}
	}}
	ours := s.PPLAt("pplproxy", harness.StartProxy(b, s.Node.URL, "").Endpoint, "source="+index+" | stats count() as n by error | where n > 0 | fields error")
	s.Compare("sparse keyword, being written", 60, ours, floor, write).AtMost("DSL", 1.5, 5*time.Millisecond)
}
