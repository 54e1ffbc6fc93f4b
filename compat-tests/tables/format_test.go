package tables

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
)

// storeVersion1 makes a table and its documents by plain requests, as format version 1 has them.
func storeVersion1(t *testing.T, declared, bulk string) *fixture {
	f := setUp(t)
	f.node.Must(t, http.MethodPut, "/"+f.index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0}, "mappings": {
		"_meta": {"pplproxy_table": {"format_version": 1, "primary_key": ["id"], `+declared+`}},
		"_source": {"excludes": ["_pplproxy"]},
		"properties": {"id": {"type": "keyword"}, "n": {"type": "long"}, "hi": {"type": "long"}, "mean": {"type": "double"},
			"_pplproxy": {"type": "boolean", "doc_values": false}, "_pplproxy_state": {"type": "object", "enabled": false}}}}`)
	f.node.Must(t, http.MethodPost, "/"+f.index+"/_bulk", bulk)
	return f
}

func TestFormatVersion1TakesWrites(t *testing.T) {
	f := storeVersion1(t, `"merge_engine": "version", "version_column": "n"`,
		`{"index": {"_id": "a%7Cb", "version_type": "external_gte", "version": 4611686018427387909}}
{"id": "a|b", "n": 5, "_pplproxy": true}
`)
	f.write("noop created updated", `{"id": "a|b", "n": 4}`, `{"id": "c", "n": 1}`, `{"id": "a|b", "n": 5, "hi": 1}`)
	f.expect("dedup id | sort id | fields id, n, hi", `[["a|b",5,1],["c",1,null]]`)

	f = storeVersion1(t, `"merge_engine": "aggregate", "aggregates": {"n": "sum", "hi": "max", "mean": "avg"}`, `{"index": {"_id": "a"}}
{"id": "a", "n": 5, "hi": 7, "mean": 2.0, "_pplproxy": true, "_pplproxy_state": {":hi": 7, ":mean": ["6", 3]}}
`)
	f.write("updated", `{"id": "a", "n": 1, "hi": 6, "mean": 10}`)
	f.expect("where id = 'a' | fields n, hi, mean", `[[6,7,4.0]]`)
}

// A new key's row is built by the proxy, unless an idempotency key leaves that to the script.
func TestAFirstRowIsStoredAsTheScriptStoresIt(t *testing.T) {
	rows := []string{
		`{"id": 0}`,
		`{"id": 1, "n": -9223372036854775808, "small": 2.0, "cost": 0.1, "hi": 3, "lo": -1, "at": "01/02/1960", "seen": "x", "mean": 5, "first": "a", "last": "b"}`,
		`{"id": 2, "n": null, "hi": null, "seen": null, "mean": null, "first": null, "last": null, "note": null}`,
		`{"id": 3, "cost": -0.0, "mean": 1e300, "note": ["é\"", null], "ts": 1e2}`,
		`{"id": 4, "cost": 1.2345678901234567e-9, "mean": -0.3}`,
	}
	built, scripted := withTable(t, aggregate), withTable(t, aggregate)
	scripted.proxy = scripted.proxy.With("Idempotency-Key", "k")
	stored := func(f *fixture) (sources []map[string]any) {
		f.write(strings.TrimSpace(strings.Repeat("created ", len(rows))), rows...)
		for id := range rows {
			var source map[string]any
			decoder := json.NewDecoder(strings.NewReader(f.node.Must(t, http.MethodGet, fmt.Sprintf("/%s/_source/%d", f.index, id), nil).Body))
			decoder.UseNumber()
			if decoder.Decode(&source) != nil {
				t.Fatalf("row %d is no object", id)
			}
			state := source["_pplproxy_state"].(map[string]any)
			for name, kept := range state {
				if total, ok := kept.([]any); ok && name != "seen" { // Java writes some totals with an exponent
					total[0], _ = json.Number(total[0].(string)).Float64()
				}
			}
			delete(state, "seen")
			sources = append(sources, source)
		}
		f.node.Must(t, http.MethodPost, "/"+f.index+"/_refresh", nil)
		if marked := f.node.Must(t, http.MethodGet, "/"+f.index+"/_count?q=_pplproxy:true", nil).Get("count").Int(); marked != int64(len(rows)) {
			t.Errorf("%d rows are marked, want all", marked)
		}
		return sources
	}
	if got, want := stored(built), stored(scripted); !reflect.DeepEqual(got, want) {
		t.Errorf("the proxy stores\n%v\nand the script\n%v", got, want)
	}
}

// In format 2 a row lacks its epoch and most ranges of versions, and a tombstone's version is its _version.
func TestFormatVersion2TakesWrites(t *testing.T) {
	const offset = 1 << 62
	f := setUp(t)
	f.node.Must(t, http.MethodPut, "/"+f.index, `{"settings": {"gc_deletes": "1h"}, "mappings": {
		"_meta": {"pplproxy_table": {"format_version": 2, "primary_key": ["id"], "merge_engine": "aggregate", "version_column": "lsn",
			"aggregates": {"n": "sum"}, "delete_column": "__deleted", "delete_values": ["true"]}},
		"_source": {"excludes": ["_pplproxy"]},
		"properties": {"id": {"type": "keyword"}, "n": {"type": "long"}, "lsn": {"type": "long"},
			"_pplproxy": {"type": "boolean", "doc_values": false}, "_pplproxy_state": {"type": "object", "enabled": false}}}}`)
	for _, id := range []string{"a", "b"} {
		f.node.Must(t, http.MethodPut, "/"+f.index+"/_doc/"+id, fmt.Sprintf(`{"id": %q, "lsn": 5, "n": 7, "_pplproxy": true,
			"_pplproxy_state": {"version": %d, "@id": %[2]d, "@lsn": %[2]d}}`, id, offset+5))
	}
	f.write("noop", `{"id":"other","lsn":1,"__deleted":true}`) // which creates the index of tombstones
	uuid := f.node.Must(t, http.MethodGet, "/"+f.index+"/_settings", nil).Get("*.settings.index.uuid").Str
	f.node.Must(t, http.MethodPut,
		fmt.Sprintf("/.pplproxy-deletes/_doc/%s2e7d2c03a9507ae265ecf5b5356885a5?version_type=external_gte&version=%d", uuid, offset+9),
		fmt.Sprintf(`{"table": %q, "at": %d}`, uuid, time.Now().UnixMilli()))

	f.write("updated deleted noop", `{"id":"a","lsn":8,"n":1}`, `{"id":"b","lsn":5,"__deleted":true}`, `{"id":"c","lsn":8,"n":1}`)
	f.write("400 noop", `{"id":"a","lsn":6,"__deleted":true}`, `{"id":"c","lsn":3,"__deleted":true}`)
	f.write("noop created", `{"id":"c","lsn":8,"n":1}`, `{"id":"c","lsn":10,"n":2}`)
	f.expect("sort id | fields id, n", `[["a",8],["c",2]]`)
}
