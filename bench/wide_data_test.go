package bench

import (
	"fmt"
	"net/http"
	"strings"
	"time"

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

// wideLogs are 3 million in all, unless BENCH_DAY_DOCS sizes the earlier days otherwise.
func wideLogs(day int) sample.Logs {
	logs := sample.Logs{Count: number("BENCH_DAY_DOCS", 10_000), Start: Start.AddDate(0, 0, day), Period: 24 * time.Hour, Seed: uint64(day)}
	if day == wideDays-1 {
		logs.Count = 200_000
	}
	return logs
}

// ensureStream fills a data stream with the last 30 days, one in each backing index.
func ensureStream(s *Suite, name string) {
	const days, bulkSize = 30, 5000
	undoWrites(s, name, wideLogs(wideDays-1))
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

func wideIndex(day int) string { return fmt.Sprintf("bench-wide-%03d", day) }

func ensureWide(s *Suite) {
	undoWrites(s, wideIndex(wideDays-1), wideLogs(wideDays-1))
	for day := range wideDays {
		logs := wideLogs(day)
		name := wideIndex(day)
		s.Ensure(sample.Index{Name: name, Settings: wideSettings, Mapping: wideMapping(day), Count: logs.Count, Append: logs.Append})
		if day >= wideDays-30 {
			s.Node.Do(s.B, http.MethodPut, "/"+name+"/_alias/bench-month", nil)
		}
	}
	ensureStream(s, wideStream)
}

// today returns the writer of the last day, in an index or in the stream.
func today(s *Suite, writer harness.Endpoint, name string) *liveIndex {
	logs := wideLogs(wideDays - 1)
	return &liveIndex{Suite: s, writer: writer, name: name, logs: logs, written: logs.Count}
}
