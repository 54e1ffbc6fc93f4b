package bench

import (
	"fmt"
	"net/http"
	"time"

	"pplproxy/compat-tests/harness"
)

// compareFirstQueries asks the wide indices what no earlier query has prepared for. The yardstick is the plugin, or
// without one the least that it does for any query: it reads all mappings, and then searches.
func compareFirstQueries(daily *liveIndex, startProxy func(upstream string) *harness.Proxy) {
	const all, steps = wideSource, " | stats count() by service"
	s := daily.Suite
	hasPlugin := s.Node.PPL(s.B, "source=bench-wide-000 | head 1").Status == http.StatusOK
	relay, runs := s.Distant(0), 0
	proxy := startProxy(relay.URL)
	compare := func(work string, window time.Duration, target float64, at func() harness.Endpoint) {
		if !s.Wants(work) {
			return
		}
		var query, filter string
		var to harness.Endpoint
		prepare := Side{Name: "prepare", Writes: true, Run: func() Answer {
			daily.write().Run()
			end := daily.now()
			runs++ // so that each query is new
			query = fmt.Sprintf("source=%s | where id > -%d", all, runs)
			filter = fmt.Sprintf(`{"range": {"id": {"gt": -%d}}}`, runs)
			if from := end.Add(-window); window > 0 {
				query += fmt.Sprintf(" and @timestamp >= '%s' and @timestamp <= '%s'", from.Format(time.DateTime), end.Format(time.DateTime))
				filter += fmt.Sprintf(`, {"range": {"@timestamp": {"gte": %d, "lte": %d}}}`, from.UnixMilli(), end.UnixMilli())
			}
			to = at()
			relay.Bytes.Store(0)
			return nil
		}}
		ours := Side{Name: "pplproxy", Run: func() Answer { return s.PPLAt("pplproxy", to, query+steps).Run() }}
		yardstick := Side{Name: "all mappings and the search", Run: func() Answer {
			s.Node.Must(s.B, http.MethodGet, "/"+all+"/_mapping", nil)
			reply := s.Search(all, `{"size": 0, "query": {"bool": {"filter": [`+filter+`]}}, "aggs": {"a": {"terms": {"field": "service", "size": 200}}}}`)
			return func() (rows []string) {
				for _, bucket := range reply.Get("aggregations.a.buckets").Array() {
					rows = append(rows, Row(bucket.Get("doc_count"), bucket.Get("key")))
				}
				return rows
			}
		}}
		if hasPlugin {
			yardstick = Side{Name: "plugin", Run: func() Answer { return s.PPLAt("plugin", s.Node, query+steps).Run() }}
		}
		prepare.Run()
		s.Compare(work, 7, ours, yardstick, prepare).Faster(yardstick.Name, target)
		ours.Run()
		bytes := relay.Bytes.Load()
		s.Figure(work+", read from the cluster", fmt.Sprintf("%d kB", bytes/1000), "under 1 MB for 15 minutes", bytes < 1e6 || window != 15*time.Minute)
	}
	same := func() harness.Endpoint { return proxy.Endpoint }
	compare("first query of a new session, 15 minutes", 15*time.Minute, 10, func() harness.Endpoint {
		return proxy.With("Cookie", fmt.Sprint("session=", runs))
	})
	compare("first query after a restart, 15 minutes", 15*time.Minute, 10, func() harness.Endpoint {
		proxy.Kill()
		proxy = startProxy(relay.URL)
		return proxy.Endpoint
	})
	compare("a new query of 30 days", 30*24*time.Hour, 15, same)
	compare("a new query with no time filter", 0, 4, same)
}
