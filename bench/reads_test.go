package bench

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func hitIDs(reply gjson.Result) []string {
	var rows []string
	for _, hit := range reply.Get("hits.hits").ForEach {
		rows = append(rows, Row(hit.Get("_source.id"), hit.Get("_source.host")))
	}
	return rows
}

func BenchmarkFilterAndHead(b *testing.B) {
	s := Setup(b)
	const (
		filter = "source=bench-logs | where level = 'error' and status >= 500"
		search = `{"size": 10, "track_total_hits": false, "_source": ["id", "host"], "query": {"bool": {"filter": [
			{"term": {"level": "error"}}, {"range": {"status": {"gte": 500}}}]}}, "sort": `
	)
	s.Compare("filter + head", 90, s.PPL(filter+" | head 10 | fields id, host"),
		s.Floor(search+`["_seq_no"]}`, hitIDs)).AtMost("floor", 1.15, 2*time.Millisecond)
	s.Compare("filter + sort + head", 90, s.PPL(filter+" | sort - @timestamp | head 10 | fields id, host"),
		s.Floor(search+`[{"@timestamp": "desc"}]}`, hitIDs)).AtMost("floor", 1.15, 2*time.Millisecond)
}

func BenchmarkScan(b *testing.B) {
	s := Setup(b)
	const query = "source=bench-logs | stats sum(bytes) as total by service | fields service, total"
	pull := Side{Name: "pull", Run: func() Answer {
		totals := map[string]int64{}
		s.Scan(Logs, []string{"service", "bytes"}, func(source gjson.Result) {
			totals[source.Get("service").Str] += source.Get("bytes").Int()
		})
		return func() []string {
			var rows []string
			for service, total := range totals {
				rows = append(rows, Row(service, total))
			}
			return rows
		}
	}}
	s.Compare("a scan of every row through the coordinator", 5, s.PPL(query, "pushdown=false"), pull).Faster("pull", 1.5)
}
