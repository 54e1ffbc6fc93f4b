package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const overFloor, floorSlack = 1.15, 2 * time.Millisecond

func fromLogs(steps string) string { return "source=" + Logs + " | " + steps }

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
func besideNulls(s *Suite, side Side, field string) Side {
	run, body := side.Run, fmt.Sprintf(`{"size": 0, "query": {"bool": {"must_not": {"exists": {"field": %q}}}}}`, field)
	side.Run = func() Answer {
		var nulls sync.WaitGroup
		defer nulls.Wait()
		nulls.Go(func() { _, _ = s.Node.Try(http.MethodPost, "/"+Logs+"/_search", body) })
		return run()
	}
	return side
}

// withNulls groups by a field as an exact answer needs: with the documents that lack it.
func withNulls(field, metrics string) string {
	return fmt.Sprintf(`{"g": {"terms": {"field": %[1]q, "size": 10001}, "aggs": %[2]s}, "nulls": {"missing": {"field": %[1]q}, "aggs": %[2]s}}`, field, metrics)
}

func BenchmarkStats(b *testing.B) {
	s := Setup(b)
	counted := func(g gjson.Result) []string { return []string{Row(g.Get("doc_count"), g.Get("key"))} }
	for _, c := range []struct {
		steps, aggs string
		row         func(gjson.Result) []string
	}{
		{"stats count() by service", byTerms("service", "{}"), counted},
		{"stats count() by host", byTerms("host", "{}"), counted},
		{"stats avg(took) by service", byTerms("service", `{"m": {"avg": {"field": "took"}}}`), func(g gjson.Result) []string {
			return []string{Row(g.Get("m.value"), g.Get("key"))}
		}},
		{"stats count() by span(@timestamp, 1h)", byTime("@timestamp", "1h", "{}"), func(g gjson.Result) []string {
			return []string{Row(g.Get("doc_count"), bucketTime(g))}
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
func pluginDedup(s *Suite, key string, sort []any, fields ...string) Side {
	return Side{Name: replayedPlugin, Slow: key == "session", Run: func() Answer {
		hits := map[string]any{"size": 1, "_source": map[string]any{"includes": fields}}
		if sort != nil {
			hits["sort"] = sort
		}
		composite := map[string]any{"size": 10_000, "sources": []any{map[string]any{key: map[string]any{"terms": map[string]any{"field": key}}}}}
		body := map[string]any{"size": 0, "query": map[string]any{"exists": map[string]any{"field": key}}, "aggs": map[string]any{
			"g": map[string]any{"composite": composite, "aggs": map[string]any{"first": map[string]any{"top_hits": hits}}},
		}}
		for buckets := 10_000; buckets == 10_000; {
			groups := gjson.Get(s.Node.Must(s.B, http.MethodPost, "/"+Logs+"/_search", body).Body, "aggregations.g")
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

// checked adds the coordinator's answer, against which the query's is checked.
func checked(s *Suite, steps string) Side {
	answer := s.PPL(fromLogs(steps), "pushdown=false").Run()
	return Side{Name: "coordinator", Run: func() Answer { return answer }}
}

func BenchmarkDedup(b *testing.B) {
	s := Setup(b)
	newest := []any{map[string]string{"@timestamp": "desc"}}
	compare := func(work, steps string, runs int, others ...Side) *Timings {
		return s.Compare(work, runs, append([]Side{s.PPL(fromLogs(steps)), checked(s, steps)}, others...)...)
	}
	const kept = " | fields host, id, status"
	compare("dedup, 100 keys", "dedup service | fields service, id, status", 30,
		pluginDedup(s, "service", nil, "service", "id", "status"), s.Pull(Logs, "service", "id", "status")).
		Faster("pull", 50).AtMost(replayedPlugin, 1.5, 0)
	compare("dedup, 10,000 keys", "dedup host"+kept, 15, pluginDedup(s, "host", nil, "host", "id", "status")).Faster(replayedPlugin, 2)
	compare("dedup, 10,000 keys, sorted", "sort - @timestamp | dedup host"+kept, 15,
		pluginDedup(s, "host", newest, "host", "id", "status")).Faster(replayedPlugin, 2)
	compare("dedup over very many keys, then stats", "dedup session | stats count() by level", 3,
		pluginDedup(s, "session", nil, "session", "level")).Faster(replayedPlugin, 5)
	compare("sort, dedup, head 10", "sort - @timestamp | dedup host | head 10"+kept, 9,
		pluginDedup(s, "host", newest, "host", "id", "status")).Faster(replayedPlugin, 20)
}
