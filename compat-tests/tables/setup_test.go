// Package tables tests primary-key indices end to end.
package tables

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

const columns = `{"properties": {"id": {"type": "long"}, "region": {"type": "keyword"}, "ts": {"type": "long"},
	"at": {"type": "date", "format": "dd/MM/yyyy"}, "note": {"type": "keyword"}, "n": {"type": "long"}, "small": {"type": "integer"},
	"hi": {"type": "long"}, "lo": {"type": "long"}, "seen": {"type": "long"}, "mean": {"type": "double"}, "cost": {"type": "double"},
	"first": {"type": "keyword"}, "last": {"type": "keyword"}}}`

const (
	firstRow  = `"table.primary-key": "id", "table.merge-engine": "first_row"`
	byVersion = `"table.primary-key": "id", "table.merge-engine": "version", "table.merge-engine.version.column": "ts"`
	aggregate = `"table.primary-key": "id", "table.merge-engine": "aggregate", "table.merge-engine.aggregate": {
		"n": "sum", "small": "sum", "cost": "sum", "hi": "max", "lo": "min", "at": "max", "seen": "count", "mean": "avg",
		"first": "first_value", "last": "last_value"}`
)

type fixture struct {
	*testing.T
	node, proxy harness.Endpoint
	// Names that start with prefix+"t" may be tables.
	prefix, index string
}

func setUp(t *testing.T) *fixture {
	f := &fixture{T: t, node: harness.Node(t)}
	f.prefix = f.node.Prefix(t)
	f.proxy, f.index = f.startProxy(), f.prefix+"t"
	return f
}

func (f *fixture) startProxy() harness.Endpoint {
	return harness.StartProxy(f, f.node.URL, "", "--tables", f.prefix+"t*").Endpoint
}

func declaration(properties string) string {
	return fmt.Sprintf(`{"settings": {"number_of_shards": 2, "number_of_replicas": 0, "translog.durability": "async", %s}, "mappings": %s}`, properties, columns)
}

func withTable(t *testing.T, properties string) *fixture {
	f := setUp(t)
	f.proxy.Must(f, http.MethodPut, "/"+f.index, declaration(properties))
	return f
}

func bulkOf(rows ...string) string {
	return "{\"index\":{}}\n" + strings.Join(rows, "\n{\"index\":{}}\n") + "\n"
}

// outcomes lists each item's result, or its status if it failed.
func outcomes(reply harness.Reply) string {
	var all []string
	for _, entry := range reply.Get("items").Array() {
		if item := entry.Get("*"); item.Get("error").Exists() {
			all = append(all, item.Get("status").Raw)
		} else {
			all = append(all, item.Get("result").Str)
		}
	}
	return strings.Join(all, " ")
}

func (f *fixture) write(want string, rows ...string) harness.Reply {
	f.Helper()
	reply := f.proxy.Do(f, http.MethodPost, "/"+f.index+"/_bulk", bulkOf(rows...))
	if got := outcomes(reply); got != want || reply.Get("errors").Bool() != strings.Contains(want, "400") {
		f.Fatalf("outcomes are %q, want %q: %s", got, want, reply.Body)
	}
	return reply
}

func (f *fixture) rows(commands string) string {
	f.Helper()
	f.node.Must(f, http.MethodPost, "/"+f.prefix+"*/_refresh", nil)
	reply := f.proxy.PPL(f, "source="+f.index+" | "+commands)
	if reply.Status != http.StatusOK {
		f.Fatal(reply.Body)
	}
	return reply.Get("datarows|@ugly").Raw
}

func (f *fixture) expect(commands, want string) {
	f.Helper()
	if got := f.rows(commands); got != want {
		f.Errorf("%s\n got %s\nwant %s", commands, got, want)
	}
}

func (f *fixture) refused(method, path, body, mentions string) {
	f.Helper()
	reply := f.proxy.Do(f, method, path, body)
	if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Get("error.reason").Str, mentions) {
		f.Errorf("%s %s %s: want a 400 that mentions %q, got %d %s", method, path, body, mentions, reply.Status, reply.Body)
	}
}
