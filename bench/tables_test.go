package bench

import (
	"net/http"
	"testing"
)

// BenchmarkTables writes 20,000 logs in bulks of 2,000 into a fresh index per run.
func BenchmarkTables(b *testing.B) {
	const rows, bulkSize = 20_000, 2_000
	s := Setup(b)
	prefix := s.Node.Prefix(b)
	proxy := s.StartProxy(s.Node.URL, "", "--tables", prefix+"table*")
	var bulks []string
	logs := LogsIndex("", rows)
	for from := 0; from < rows; from += bulkSize {
		var bulk []byte
		for i := from; i < from+bulkSize; i++ {
			bulk = append(logs.Append(append(bulk, `{"index":{}}`+"\n"...), i), '\n')
		}
		bulks = append(bulks, string(bulk))
	}
	side := func(name, properties string) Side {
		to, index := s.Node, "/"+prefix+"plain"
		if properties != "" {
			to, index = proxy.Endpoint, "/"+prefix+"table"
		}
		create := func() {
			to.Do(b, http.MethodDelete, index, nil)
			to.Must(b, http.MethodPut, index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0`+properties+`}, "mappings": `+logs.Mapping+`}`)
		}
		create()
		return Side{Name: name, Run: func() Answer {
			for _, bulk := range bulks {
				to.Must(b, http.MethodPost, index+"/_bulk", bulk)
			}
			return func() []string {
				defer create()
				s.Node.Must(b, http.MethodPost, index+"/_refresh", nil)
				return []string{Row(s.Search(index[1:], `{"size": 0, "aggs": {"n": {"sum": {"field": "bytes"}}}}`).Get("aggregations.n.value"))}
			}
		}}
	}
	const sum = `"aggregate", "table.merge-engine.aggregate.bytes": "sum", "table.merge-engine.aggregate.took": "max"`
	for _, c := range []struct {
		work, key, engine string
		target            float64
	}{
		{"first_row", "session", `"first_row"`, 0.85},
		{"version", "session", `"version", "table.merge-engine.version.column": "@timestamp"`, 0.85},
		{"aggregate, unique keys", "session", sum, 0.5},
		{"aggregate, 100 hot keys", "service", sum, 3},
	} {
		table := side("pplproxy", `, "table.primary-key": "`+c.key+`", "table.merge-engine": `+c.engine)
		s.Compare("bulk into a table: "+c.work, 5, table, side("plain bulk", "")).Faster("plain bulk", c.target)
	}
}
