package bench

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"
)

func BenchmarkCharts(b *testing.B) {
	const (
		search = `{"size": 0, "aggs": {"g": {%s}}}`
		hourly = `"date_histogram": {"field": "@timestamp", "fixed_interval": "1h", "min_doc_count": 1}`
	)
	s := Setup(b)
	for _, c := range []struct {
		work, query, aggregation string
		rows                     func(bucket gjson.Result) []string
	}{
		{"timechart", "timechart span=1h count()", hourly, func(hour gjson.Result) []string {
			return []string{Row(bucketTime(hour), hour.Get("doc_count"))}
		}},
		{
			"timechart by", "timechart span=1h count() by level",
			`"terms": {"field": "level", "size": 100, "missing": "NULL"}, "aggs": {"by": {` + hourly + `}}`,
			func(level gjson.Result) (rows []string) {
				for _, hour := range level.Get("by.buckets").ForEach {
					rows = append(rows, Row(bucketTime(hour), level.Get("key"), hour.Get("doc_count")))
				}
				return rows
			},
		},
		{
			"bin, then stats", "bin status span=100 | stats bucket_nullable=false count() by status",
			`"histogram": {"field": "status", "interval": 100, "min_doc_count": 1}`,
			func(bin gjson.Result) []string {
				return []string{Row(bin.Get("doc_count"), fmt.Sprintf("%d-%d", bin.Get("key").Int(), bin.Get("key").Int()+100))}
			},
		},
	} {
		s.Compare(c.work, 30,
			s.PPL("source="+Logs+" | "+c.query),
			s.Floor(fmt.Sprintf(search, c.aggregation), bucketRows("g", c.rows)),
		).AtMost("floor", overFloor, floorSlack)
	}
}

// BenchmarkEventStats sets an aggregation and a limited read beside holding every row.
func BenchmarkEventStats(b *testing.B) {
	const query = "source=" + Logs + " | eventstats max(bytes) as most by service | sort id | head 100 | fields id, most"
	s := Setup(b)
	held := s.PPLAt("held", s.Proxy.Endpoint, query, "without=windowIntoAggregation")
	held.Slow = true
	s.Compare("eventstats, then head", 10, s.PPL(query), held).Faster("held", 5)
}
