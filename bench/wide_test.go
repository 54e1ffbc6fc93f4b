package bench

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

// BenchmarkWide asks hundreds of wide daily indices about a sliding 15 minutes.
func BenchmarkWide(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	ensureWide(s)
	compareWide(s, s.Node, "")
}

// BenchmarkWideSignedIn does so before the security plugin, with the official plugin's stock role.
func BenchmarkWideSignedIn(b *testing.B) {
	const user, password = "analyst", "kiln-Otter-58-quartz"
	secured := harness.StartSecuredNode(b, "4g")
	secured.Configure(b, http.MethodPut, "roles/ppl_full_access", harness.PluginRole)
	secured.Configure(b, http.MethodPut, "internalusers/"+user, map[string]any{"password": password, "opendistro_security_roles": []string{"ppl_full_access"}})
	loader := (&Suite{B: b, Node: secured.Admin}).Distant(0) // the sample loader knows no certificates
	ensureWide(&Suite{B: b, Node: harness.Endpoint{URL: loader.URL}})
	compareWide(&Suite{B: b, Node: secured.Node.As(user, password)}, secured.Admin, "connection.ca_cert: "+secured.Authority.CertFile+"\n")
}

// wideWork is a kind of query. Its answer is cut down to what all sides must agree on.
type wideWork struct {
	name, steps string
	// floor is the body of one search, without its query.
	floor            string
	ofPPL, ofFloor   func(reply gjson.Result) []string
	targetRoundTrips int
}

// cells returns a reader of some columns of a PPL answer.
func cells(names ...string) func(gjson.Result) []string {
	return func(reply gjson.Result) (rows []string) {
		columns := reply.Get("schema.#.name").Array()
		for _, row := range reply.Get("datarows").ForEach {
			var picked []any
			for _, name := range names {
				place := slices.IndexFunc(columns, func(column gjson.Result) bool { return column.Str == name })
				picked = append(picked, row.Array()[place])
			}
			rows = append(rows, Row(picked...))
		}
		return rows
	}
}

// members returns a reader of some members of each item of a list.
func members(list string, paths ...string) func(gjson.Result) []string {
	return func(reply gjson.Result) (rows []string) {
		for _, item := range reply.Get(list).ForEach {
			var picked []any
			for _, path := range paths {
				picked = append(picked, item.Get(path))
			}
			rows = append(rows, Row(picked...))
		}
		return rows
	}
}

var wideWorks = []wideWork{
	{
		name: "stats", steps: "stats count() by service", targetRoundTrips: 1,
		floor: `"size": 0, "aggs": {"a": {"terms": {"field": "service", "size": 200}}}`,
		ofPPL: cells("service", "count()"), ofFloor: members("aggregations.a.buckets", "key", "doc_count"),
	},
	{
		name: "timechart", steps: "timechart span=1m count()", targetRoundTrips: 1,
		floor: `"size": 0, "aggs": {"a": {"date_histogram": {"field": "@timestamp", "fixed_interval": "1m", "format": "yyyy-MM-dd HH:mm:ss"}}}`,
		ofPPL: cells("@timestamp", "count()"), ofFloor: members("aggregations.a.buckets", "key_as_string", "doc_count"),
	},
	{
		name: "sort | head", steps: "sort - @timestamp | head 50", targetRoundTrips: 1,
		floor: `"size": 50, "sort": [{"@timestamp": "desc"}]`,
		ofPPL: cells("id", "message"), ofFloor: members("hits.hits", "_source.id", "_source.message"),
	},
	{ // The plugin keeps any row of a key.
		name: "dedup", steps: "dedup service | fields service, id", targetRoundTrips: 3,
		floor: `"size": 200, "collapse": {"field": "service"}, "sort": ["_seq_no"], "_source": ["service", "id"]`,
		ofPPL: cells("service"), ofFloor: members("hits.hits", "_source.service"),
	},
	{ // The plugin's patterns depend on the order of the lines, and the floor only fetches them.
		name: "patterns", steps: "patterns message method=brain mode=aggregation | fields patterns_field, pattern_count", targetRoundTrips: 3,
		floor: `"size": 10000, "_source": ["message"]`,
		ofPPL: func(reply gjson.Result) []string {
			var lines int64
			for _, row := range reply.Get("datarows").ForEach {
				lines += row.Get("1").Int()
			}
			return []string{Row(lines)}
		},
		ofFloor: func(reply gjson.Result) []string { return []string{Row(reply.Get("hits.hits.#"))} },
	},
}

const wideSource, wideWindow = "bench-wide-*", 15 * time.Minute

func (w wideWork) ask(x *liveIndex, name string, at harness.Endpoint, source string) Side {
	return Side{Name: name, Run: func() Answer {
		reply := at.Must(x.B, http.MethodPost, "/_plugins/_ppl", map[string]string{"query": x.query(source, wideWindow, w.steps)})
		return func() []string { return w.ofPPL(gjson.Parse(reply.Body)) }
	}}
}

func (w wideWork) search(x *liveIndex, source string) Side {
	return Side{Name: "floor", Run: func() Answer {
		reply := x.Search(source, fmt.Sprintf(`{%s, "query": {"range": {"@timestamp": {"gte": %d, "lte": %d}}}}`,
			w.floor, x.now().Add(-wideWindow).UnixMilli(), x.now().UnixMilli()))
		return func() []string { return w.ofFloor(reply) }
	}}
}

// countRequests shows what a query asks of a distant cluster.
func (w wideWork) countRequests(x *liveIndex, relay *Distant, far harness.Endpoint) {
	distant := w.ask(x, "pplproxy", far, wideSource)
	relay.Requests.Store(0)
	distant.Run()
	cold := relay.Requests.Load()
	x.Figure(w.name+", cold", fmt.Sprint(cold, " requests"), "at most 12", cold <= 12)
	var counts []int
	for range 7 {
		x.write().Run()
		relay.Bytes.Store(0)
		counts = append(counts, relay.RoundTrips(distant))
	}
	slices.Sort(counts)
	trips, bytes := counts[len(counts)/2], relay.Bytes.Load()
	x.Figure(w.name+", warm", fmt.Sprintf("%d round trips in a row, %d kB", trips, bytes/1000),
		fmt.Sprintf("%d, under 200 kB", w.targetRoundTrips), trips <= w.targetRoundTrips && bytes < 200_000)
}

// compareWide gives each proxy some config, and asks it as it would the node. Each round of queries follows a write into its window.
func compareWide(s *Suite, writer harness.Endpoint, config string) {
	startProxy := func(upstream, more string) *harness.Proxy {
		proxy := harness.StartProxy(s.B, upstream, config+more)
		maps.Copy(proxy.Header, s.Node.Header)
		return proxy
	}
	daily, stream := today(s, writer, wideIndex(wideDays-1)), today(s, writer, wideStream)
	near, relay := startProxy(s.Node.URL, "").Endpoint, s.Distant(100*time.Millisecond)
	hasPlugin, logSum := s.Node.PPL(s.B, "source=bench-wide-000 | head 1").Status == http.StatusOK, 0.0
	for _, w := range wideWorks {
		if !s.Wants(w.name) {
			continue
		}
		whole := daily.query(wideSource, wideWindow, w.steps)
		s.Compare(w.name, 1, s.PPLAt("pplproxy", near, whole), s.PPLAt("unpruned", near.Uncached(), whole, "without=pruneIndices"))
		ours := w.ask(daily, "pplproxy", near, wideSource)
		s.Compare(w.name+", 300 indices", 60, ours, w.search(daily, wideSource), w.ask(daily, "30 indices", near, "bench-month"), daily.write()).
			AtMost("floor", 2, 10*time.Millisecond).AtMost("30 indices", 2, 0)
		s.Compare(w.name+", a data stream", 60, w.ask(stream, "pplproxy", near, wideStream), w.search(stream, wideStream), stream.write()).
			AtMost("floor", 2, 10*time.Millisecond)
		if hasPlugin {
			logSum += math.Log(s.Compare(w.name, 7, ours, w.ask(daily, "plugin", s.Node, wideSource), daily.write()).Faster("plugin", 1).Ratio("plugin"))
		}
		far := startProxy(relay.URL, "")
		w.countRequests(daily, relay, far.Endpoint)
		far.Kill()
	}
	mean := math.Exp(logSum / float64(len(wideWorks)))
	if hasPlugin {
		s.Figure("geometric mean of these", fmt.Sprintf("%.3g× faster than the plugin", mean), "25× faster", mean >= 25)
	}

	compareFirstQueries(daily, func(upstream string) *harness.Proxy { return startProxy(upstream, "") })

	small := startProxy(s.Node.URL, "limits.memory: 128MiB")
	var users sync.WaitGroup
	for user := range 32 {
		query := daily.query(wideSource, wideWindow+time.Duration(user)*time.Second, wideWorks[user%len(wideWorks)].steps)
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
