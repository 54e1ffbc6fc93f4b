package tables

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

const (
	streamColumns = `{"properties": {"id": {"type": "keyword"}, "lsn": {"type": "long"}, "note": {"type": "keyword"}, "first": {"type": "long"}, "n": {"type": "long"}}}`
	keyedStream   = `"table.primary-key": "id", "table.delete.column": "__deleted", "table.delete.value": "true"`
	byLSN         = keyedStream + `, "table.merge-engine.version.column": "lsn", "table.merge-engine": `
)

func withStream(t *testing.T, properties string) *fixture {
	f := setUp(t)
	f.proxy.Must(f, http.MethodPut, "/"+f.index, `{"settings": {"number_of_shards": 2, `+properties+`}, "mappings": `+streamColumns+`}`)
	return f
}

// send posts lines, all of which must succeed.
func (f *fixture) send(to harness.Endpoint, lines ...string) harness.Reply {
	f.Helper()
	reply := to.Must(f, http.MethodPost, "/"+f.index+"/_bulk?refresh=true", strings.Join(lines, "\n")+"\n")
	if reply.Get("errors").Bool() {
		f.Errorf("%.300s: %.1000s", lines, reply.Body)
	}
	return reply
}

const index = `{"index":{}}`

func TestARepeatedBulkLeavesWhatItLeftOnce(t *testing.T) {
	f := withStream(t, byLSN+`"version"`)
	for range 3 {
		f.send(f.proxy, index, `{"id":"7","lsn":10}`, `{"delete":{"_id":"7"}}`, index, `{"id":"7","lsn":30}`,
			index, `{"id":"8","lsn":10}`, `{"delete":{"_id":"8"}}`, index, `{"id":"8","lsn":5}`, `{"delete":{"_id":"9"}}`, index, `{"id":"9","lsn":1}`)
		f.expect("sort id | fields id, lsn", `[["7",30],["9",1]]`)
	}
}

// Debezium's rows, as its transform flattens them, through each connector's kind of action.
func TestConnectors(t *testing.T) {
	f := withStream(t, byLSN+`"version", "table.external-version": "column"`)
	f.send(f.proxy,
		`{"index":{"_id":"a,b","version":3,"version_type":"external"}}`, `{"id":"a,b","lsn":20,"note":"sink","__deleted":"false"}`,
		`{"update":{"_id":"c","retry_on_conflict":1,"routing":null}}`, `{"doc":{"id":"c","lsn":20,"note":"logstash"},"doc_as_upsert":true}`,
		`{"update":{"_id":"d"}}`, `{"doc":{"id":"d","lsn":20},"upsert":{"id":"d","lsn":20}}`,
		`{"delete":{"_id":"a,b","version":19,"version_type":"external"}}`,
		`{"delete":{"_id":"d","version":21,"version_type":"external"}}`,
		index, `{"id":"e","lsn":5,"__deleted":"true"}`, index, `{"id":"e","lsn":4}`)
	f.proxy.Must(f, http.MethodPost, "/"+f.index+"/_update/c?refresh=true", `{"doc":{"id":"c","lsn":19,"note":"late"},"doc_as_upsert":true}`)
	f.expect("sort id | fields id, note", `[["a,b","sink"],["c","logstash"]]`)

	if reply := f.send(f.proxy, index, `{"id":"f","LSN":1}`); !strings.Contains(reply.Header.Get("Warning"), "version column [lsn]") {
		t.Errorf("a row without a version gave the headers %v", reply.Header)
	}
	metrics := f.proxy.Must(f, http.MethodGet, "/_pplproxy/metrics", nil).Body
	for _, want := range []string{`dropped_total{reason="no_version"} 1`, `dropped_total{reason="outdated"} 3`} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestATemplateDeclaresTables(t *testing.T) {
	table := `"settings": {` + byLSN + `"version", "table.delete.retention": "2h"}, "mappings": ` + streamColumns
	for api, body := range map[string]string{"_index_template": `"template": {` + table + `}`, "_template": table} {
		f := setUp(t)
		f.proxy.Must(f, http.MethodPut, "/"+api+"/"+f.index, `{"index_patterns": ["`+f.index+`*"], `+body+`}`)
		t.Cleanup(func() { f.node.Do(f, http.MethodDelete, "/"+api+"/"+f.index, nil) })
		f.send(f.proxy, index, `{"id":"a","lsn":2}`, index, `{"id":"a","lsn":1}`)
		f.expect("fields id, lsn", `[["a",2]]`)
		if kept := f.node.Must(f, http.MethodGet, "/"+f.index+"/_settings", nil).Get("*.settings.index.gc_deletes").Str; kept != "2h" {
			t.Errorf("%s keeps deletes for %q", api, kept)
		}
		f.refused(http.MethodPut, "/"+api+"/"+f.index, `{"index_patterns": ["elsewhere*"], `+body+`}`, "--tables")
	}
}

func TestPartOfABulkIsSentAgain(t *testing.T) {
	f := withStream(t, keyedStream+`, "table.merge-engine": "aggregate", "table.merge-engine.aggregate.n": "sum"`)
	rows, once := []string{index, `{"id":"a","n":1}`, index, `{"id":"a","n":1}`, index, `{"id":"b","n":10}`, index, `{"id":"a","n":100}`}, f.proxy.With("Idempotency-Key", "k")
	for _, part := range [][]string{rows[:6], rows[2:6], rows[4:], rows, rows[6:]} {
		f.send(once, part...)
	}
	f.expect("sort id | fields id, n", `[["a",102],["b",10]]`)
}

// Engines that go by version get the events shuffled, from two proxies at once. The others get them in order.
func TestStreamsFollowAModel(t *testing.T) {
	for engine, properties := range map[string]string{
		"version": byLSN + `"version"`, "aggregate": byLSN + `"aggregate", "table.merge-engine.aggregate.first": "last_value"`,
		"last_row": keyedStream, "first_row": keyedStream + `, "table.merge-engine": "first_row"`,
	} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			f, random := withStream(t, properties), rand.New(rand.NewPCG(22, 1))
			type stored struct{ lsn, note any }
			model, events := map[string]stored{}, []string(nil)
			for lsn := 1; lsn <= 600; lsn++ {
				id, row := fmt.Sprint("k", random.IntN(40)), stored{lsn: lsn}
				event := fmt.Sprintf(`{"id":%q,"lsn":%d`, id, lsn)
				old, exists := model[id]
				switch kind := random.IntN(10); {
				case kind < 2:
					delete(model, id)
					events = append(events, event+`,"__deleted":true}`)
					continue
				case kind < 6:
					row.note, event = fmt.Sprint("n", lsn), event+fmt.Sprintf(`,"note":"n%d"`, lsn)
				case engine == "aggregate":
					row.note = old.note
				}
				events = append(events, event+"}")
				if engine != "first_row" || !exists {
					model[id] = row
				}
			}
			proxies, shuffled := []harness.Endpoint{f.proxy, f.startProxy()}, strings.Contains(properties, "lsn")
			if shuffled {
				events = append(events, events[:200]...)
				random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			}
			var writers sync.WaitGroup
			for i, some := range slices.Collect(slices.Chunk(events, 50)) {
				writers.Go(func() {
					for range 1 + i%3/2 {
						f.send(proxies[i%2], strings.TrimSuffix(bulkOf(some...), "\n"))
					}
				})
				if !shuffled {
					writers.Wait()
				}
			}
			writers.Wait()
			var want [][]any
			for _, id := range slices.Sorted(maps.Keys(model)) {
				want = append(want, []any{id, model[id].lsn, model[id].note})
			}
			text, _ := json.Marshal(want)
			f.expect("sort id | fields id, lsn, note", string(text))
		})
	}
}
