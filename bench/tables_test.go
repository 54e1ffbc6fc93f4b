package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// BenchmarkTables writes 20,000 logs in bulks of 2,000 into a fresh index per run.
func BenchmarkTables(b *testing.B) {
	const rows, bulkSize, runs = 20_000, 2_000, 9
	s := Setup(b)
	prefix := s.Node.Prefix(b)
	proxy := s.StartProxy(s.Node.URL, "", "--tables", prefix+"table*")
	logs := LogsIndex("", rows)
	bulksOf := func(lines func(row string) string) (bulks []string) {
		for from := 0; from < rows; from += bulkSize {
			var bulk strings.Builder
			for i := from; i < from+bulkSize; i++ {
				bulk.WriteString(lines(string(logs.Append(nil, i))))
			}
			bulks = append(bulks, bulk.String())
		}
		return bulks
	}
	plain := bulksOf(func(row string) string { return `{"index":{}}` + "\n" + row + "\n" })
	// side creates its index through the proxy, and sends its bulks to the given server.
	side := func(name string, to harness.Endpoint, index, properties string, bulks []string) Side {
		index = "/" + prefix + index
		create := func() {
			proxy.Do(b, http.MethodDelete, index, nil)
			proxy.Must(b, http.MethodPut, index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0`+properties+`}, "mappings": `+logs.Mapping+`}`)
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
	const stream = `, "table.primary-key": "host", "table.merge-engine": "version", "table.merge-engine.version.column": "id",
		"table.delete.column": "extra.attempt", "table.delete.value": "0"`
	isDelete := func(row string) bool { return gjson.Get(row, "id").Int()%10 == 9 }
	changes := bulksOf(func(row string) string {
		if isDelete(row) {
			row = strings.Replace(row, `"attempt":`, `"attempt":0,"was":`, 1)
		}
		return `{"index":{}}` + "\n" + row + "\n"
	})
	versioned := bulksOf(func(row string) string {
		action := fmt.Sprintf(`{"_id":%s,"version_type":"external_gte","version":%d}`, gjson.Get(row, "host").Raw, gjson.Get(row, "id").Int())
		if isDelete(row) {
			return `{"delete":` + action + "}\n"
		}
		return `{"index":` + action + "}\n" + row[:len(row)-1] + `,"_pplproxy":true}` + "\n"
	})
	s.Compare("a change stream with 10% deletes", runs, side("pplproxy", proxy.Endpoint, "table", stream, changes), side("floor", s.Node, "table-floor", stream, versioned)).
		AtMost("floor", 1.15, 0)

	const sum = `"aggregate", "table.merge-engine.aggregate.bytes": "sum", "table.merge-engine.aggregate.took": "max"`
	for _, c := range []struct {
		work, key, engine string
		target            float64
	}{
		{"first_row", "session", `"first_row"`, 0.85},
		{"version", "session", `"version", "table.merge-engine.version.column": "@timestamp"`, 0.85},
		{"aggregate, unique keys", "session", sum, 0.5},
		{"aggregate, 10,000 keys", "host", sum, 0.5}, // most rows need the script, and few merge in the proxy
		{"aggregate, 100 hot keys", "service", sum, 3},
	} {
		if !s.Wants(c.work) {
			continue
		}
		properties := `, "table.primary-key": "` + c.key + `", "table.merge-engine": ` + c.engine
		sides := []Side{side("pplproxy", proxy.Endpoint, "table", properties, plain), side("plain bulk", s.Node, "plain", "", plain)}
		if c.work != "first_row" {
			s.Compare("bulk into a table: "+c.work, runs, sides...).Faster("plain bulk", c.target)
			continue
		}
		// The floor sends the proxy's own requests, made beforehand: what is left is the node's cost for keyed, marked rows.
		marked := bulksOf(func(row string) string {
			return fmt.Sprintf(`{"create":{"_id":%s}}`+"\n"+`%s,"_pplproxy":true}`+"\n", gjson.Get(row, c.key).Raw, row[:len(row)-1])
		})
		sides = append(sides, side("floor", s.Node, "table-floor", properties, marked))
		s.Compare("bulk into a table: "+c.work, runs, sides...).Faster("plain bulk", c.target).AtMost("floor", 1.15, 0)
	}
}
