package bench

import (
	"fmt"
	"net/http"
	"testing"
)

// BenchmarkTables writes 40,000 rows in bulks of 2,000 into a fresh index per run.
func BenchmarkTables(b *testing.B) {
	const rows, bulkSize = 40_000, 2_000
	s := Setup(b)
	prefix := s.Node.Prefix(b)
	proxy := s.StartProxy(s.Node.URL, "", "--tables", prefix+"table*")
	bulksOf := func(keys int) (bulks []string) {
		var bulk []byte
		for i := range rows {
			bulk = fmt.Appendf(bulk, `{"index":{}}`+"\n"+`{"id":"order-%d","ts":%d,"amount":1,"state":"paid","note":"parcel %d left the depot"}`+"\n", i%keys, i, i*7919)
			if (i+1)%bulkSize == 0 {
				bulks, bulk = append(bulks, string(bulk)), nil
			}
		}
		return bulks
	}
	side := func(name, properties string, bulks []string) Side {
		to, index := s.Node, "/"+prefix+"plain"
		if properties != "" {
			to, index = proxy.Endpoint, "/"+prefix+"table"
		}
		create := func() {
			to.Do(b, http.MethodDelete, index, nil)
			to.Must(b, http.MethodPut, index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0`+properties+`}, "mappings": {"properties": {
				"id": {"type": "keyword"}, "ts": {"type": "long"}, "amount": {"type": "long"}, "state": {"type": "keyword"}, "note": {"type": "text"}}}}`)
		}
		create()
		return Side{Name: name, Run: func() Answer {
			for _, bulk := range bulks {
				to.Must(b, http.MethodPost, index+"/_bulk", bulk)
			}
			return func() []string {
				defer create()
				s.Node.Must(b, http.MethodPost, index+"/_refresh", nil)
				return []string{Row(s.Search(index[1:], `{"size": 0, "aggs": {"n": {"sum": {"field": "amount"}}}}`).Get("aggregations.n.value"))}
			}
		}}
	}
	const sum = `"aggregate", "table.merge-engine.aggregate.amount": "sum", "table.merge-engine.aggregate.ts": "max"`
	for _, c := range []struct {
		work, engine string
		keys         int
		target       float64
	}{
		{"first_row", `"first_row"`, rows, 0.85},
		{"version", `"version", "table.merge-engine.version.column": "ts"`, rows, 0.85},
		{"aggregate, unique keys", sum, rows, 0.5},
		{"aggregate, 100 hot keys", sum, 100, 3},
	} {
		bulks := bulksOf(c.keys)
		s.Compare("bulk into a table: "+c.work, 7,
			side("pplproxy", `, "table.primary-key": "id", "table.merge-engine": `+c.engine, bulks),
			side("plain bulk", "", bulks),
		).Faster("plain bulk", c.target)
	}
}
