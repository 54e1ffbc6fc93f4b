package bench_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/bench"
)

const overFloor, floorSlack = 1.15, 2 * time.Millisecond

func fromLogs(steps string) string { return "source=" + bench.Logs + " | " + steps }

func bucketRows(path string, row func(bucket gjson.Result) []string) func(gjson.Result) []string {
	return func(reply gjson.Result) (rows []string) {
		for _, bucket := range reply.Get("aggregations." + path + ".buckets").ForEach {
			rows = append(rows, row(bucket)...)
		}
		return rows
	}
}

func bucketTime(bucket gjson.Result) string {
	return time.UnixMilli(bucket.Get("key").Int()).UTC().Format(time.DateTime)
}

func byTerms(field, metrics string) string {
	return fmt.Sprintf(`{"g": {"terms": {"field": %q, "size": 10001, "order": {"_key": "asc"}}, "aggs": %s}}`, field, metrics)
}

// besideNulls also searches for the documents that lack a key, which is cheaper
// than a missing aggregation.
func besideNulls(s *bench.Suite, side bench.Side, field string) bench.Side {
	run, body := side.Run, fmt.Sprintf(`{"size": 0, "query": {"bool": {"must_not": {"exists": {"field": %q}}}}}`, field)
	side.Run = func() bench.Answer {
		var nulls sync.WaitGroup
		defer nulls.Wait()
		nulls.Go(func() { _, _ = s.Node.Try(http.MethodPost, "/"+bench.Logs+"/_search", body) })
		return run()
	}
	return side
}

// withNulls groups by a field as an exact answer needs: with the documents that lack it.
func withNulls(field, metrics string) string {
	return fmt.Sprintf(`{"g": {"terms": {"field": %[1]q, "size": 10001}, "aggs": %[2]s}, "nulls": {"missing": {"field": %[1]q}, "aggs": %[2]s}}`, field, metrics)
}

func BenchmarkStats(b *testing.B) {
	s := bench.Setup(b)
	counted := func(g gjson.Result) []string { return []string{bench.Row(g.Get("doc_count"), g.Get("key"))} }
	histogram := `{"g": {"date_histogram": {"field": "@timestamp", "fixed_interval": %q, "min_doc_count": 1}, "aggs": %s}}`
	for _, c := range []struct {
		steps, aggs string
		row         func(gjson.Result) []string
	}{
		{"stats count() by service", byTerms("service", "{}"), counted},
		{"stats count() by host", byTerms("host", "{}"), counted},
		{"stats avg(took) by service", byTerms("service", `{"m": {"avg": {"field": "took"}}}`), func(g gjson.Result) []string {
			return []string{bench.Row(g.Get("m.value"), g.Get("key"))}
		}},
		{"stats count() by span(@timestamp, 1h)", fmt.Sprintf(histogram, "1h", "{}"), func(g gjson.Result) []string {
			return []string{bench.Row(g.Get("doc_count"), bucketTime(g))}
		}},
		{"timechart span=1d count() by level", fmt.Sprintf(histogram, "1d", withNulls("level", "{}")), func(g gjson.Result) (rows []string) {
			for _, level := range g.Get("g.buckets").ForEach {
				rows = append(rows, bench.Row(bucketTime(g), level.Get("key"), level.Get("doc_count")))
			}
			return rows
		}},
	} {
		floor := s.Floor(`{"size": 0, "track_total_hits": false, "aggs": `+c.aggs+`}`, bucketRows("g", c.row))
		if field := gjson.Get(c.aggs, "g.terms.field").Str; field != "" {
			floor = besideNulls(s, floor, field)
		}
		s.Compare(c.steps, 30, s.PPL(fromLogs(c.steps)), floor).AtMost("floor", overFloor, floorSlack)
	}
}

// replayedPlugin is the name of the side that sends the official plugin's requests.
const replayedPlugin = "plugin's requests, replayed"

// pluginDedup pages through composite + top_hits, 10,000 buckets at a time, and
// decodes the hits. Its winners are not pplproxy's, so it gives no answer.
func pluginDedup(s *bench.Suite, key string, sort []any, fields ...string) bench.Side {
	return bench.Side{Name: replayedPlugin, Slow: key == "session", Run: func() bench.Answer {
		hits := map[string]any{"size": 1, "_source": map[string]any{"includes": fields}}
		if sort != nil {
			hits["sort"] = sort
		}
		composite := map[string]any{"size": 10_000, "sources": []any{map[string]any{key: map[string]any{"terms": map[string]any{"field": key}}}}}
		body := map[string]any{"size": 0, "query": map[string]any{"exists": map[string]any{"field": key}}, "aggs": map[string]any{
			"g": map[string]any{"composite": composite, "aggs": map[string]any{"first": map[string]any{"top_hits": hits}}},
		}}
		for buckets := 10_000; buckets == 10_000; {
			groups := gjson.Get(s.Node.Must(s.B, http.MethodPost, "/"+bench.Logs+"/_search", body).Body, "aggregations.g")
			buckets = 0
			for _, bucket := range groups.Get("buckets").ForEach {
				buckets++
				_ = bucket.Get("first.hits.hits.0._source").Map()
			}
			composite["after"] = json.RawMessage(groups.Get("after_key").Raw)
		}
		return nil
	}}
}

var dedupQueries = []string{
	"dedup service | fields service, id, status",
	"dedup host | fields host, id, status",
	"sort - @timestamp | dedup host | fields host, id, status",
	"dedup session | stats count() by level",
	"sort - @timestamp | dedup host | head 10 | fields host, id, status",
	"sort - took | dedup host | fields host, id, status",
	"dedup 3 service | fields service, id, status",
}

// checked adds the coordinator's answer, against which the query's is checked.
func checked(s *bench.Suite, steps string) bench.Side {
	answer := s.PPL(fromLogs(steps), "pushdown=false").Run()
	return bench.Side{Name: "coordinator", Run: func() bench.Answer { return answer }}
}

func BenchmarkDedup(b *testing.B) {
	s := bench.Setup(b)
	newest := []any{map[string]string{"@timestamp": "desc"}}
	compare := func(work string, query, runs int, others ...bench.Side) *bench.Timings {
		steps := dedupQueries[query]
		return s.Compare(work, runs, append([]bench.Side{s.PPL(fromLogs(steps)), checked(s, steps)}, others...)...)
	}
	compare("dedup, 100 keys", 0, 30, pluginDedup(s, "service", nil, "service", "id", "status"), s.Pull(bench.Logs, "service", "id", "status")).
		Faster("pull", 50).AtMost(replayedPlugin, 1.5, 0)
	compare("dedup, 10,000 keys", 1, 9, pluginDedup(s, "host", nil, "host", "id", "status")).Faster(replayedPlugin, 2)
	compare("dedup, 10,000 keys, sorted", 2, 9, pluginDedup(s, "host", newest, "host", "id", "status")).Faster(replayedPlugin, 2)
	compare("dedup over 300,000 keys, then stats", 3, 3, pluginDedup(s, "session", nil, "session", "level")).Faster(replayedPlugin, 5)
	compare("sort - @timestamp | dedup host | head 10", 4, 9, pluginDedup(s, "host", newest, "host", "id", "status")).Faster(replayedPlugin, 20)
}

// BenchmarkCostModel forces each strategy that applies, and compares the chosen one with the best.
func BenchmarkCostModel(b *testing.B) {
	s := bench.Setup(b)
	queries := append([]string{
		"stats count() by service", "stats avg(took) by host", "stats count() by span(@timestamp, 1h)",
		"top 10 session", "stats count() as n by session | stats max(n)",
	}, dedupQueries...)
	for _, steps := range queries {
		query := fromLogs(steps)
		sides, strategies := []bench.Side{s.PPL(query)}, []string{}
		for _, strategy := range []string{"terms", "topTerms", "composite", "extremes", "collapse", "earlyStop", "scan"} {
			if s.Proxy.Explain(b, query, "strategy="+strategy).Get("pplproxy.reads.0.strategy").Str == strategy {
				side := s.PPLAt(strategy, s.Proxy.Endpoint, query, "strategy="+strategy)
				side.Slow = strategy == "scan" || strings.Contains(steps, "session")
				sides, strategies = append(sides, side), append(strategies, strategy)
			}
		}
		timings := s.Compare("chosen strategy: "+steps, 7, sides...)
		best := slices.MinFunc(strategies, func(a, b string) int { return int(timings.Median[a] - timings.Median[b]) })
		b.Log(steps, timings.Median)
		timings.AtMost(best, 1.3, 0)
	}
}
