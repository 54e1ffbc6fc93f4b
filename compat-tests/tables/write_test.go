package tables

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestFirstRowKeepsTheStoredRowUnwritten(t *testing.T) {
	f := withTable(t, firstRow)
	f.write("created noop created 400 400 400 noop", `{"id": 1, "note": "a"}`, `{"id": "1", "note": "b"}`, `{"id": 2, "note": "c"}`,
		`{"note": "no key"}`, `{"id": 1.5}`, `{"id": 3, "n": "many"}`, `{"id": 2.0}`)
	if reply := f.proxy.Must(t, http.MethodPost, "/"+f.index+"/_doc", "{\n\"id\": 1}"); reply.Status != 200 || reply.Get("result").Str != "noop" {
		t.Errorf("a losing _doc gives %d %s", reply.Status, reply.Body)
	}
	if stored := f.proxy.Must(t, http.MethodGet, "/"+f.index+"/_doc/1", nil); stored.Get("_version").Int() != 1 || len(stored.Get("_source").Map()) != 2 {
		t.Errorf("stored: %s", stored.Body)
	}
	f.expect("sort id | fields id, note", `[[1,"a"],[2,"c"]]`)
}

func TestVersionKeepsTheHighest(t *testing.T) {
	f := withTable(t, byVersion)
	f.write("created noop updated noop noop 400 400 created", `{"id": 1, "ts": -5, "note": "a"}`, `{"id": 1, "ts": -6}`,
		`{"id": 1, "ts": -5, "note": "tie"}`, `{"id": 1, "ts": null}`, `{"id": 2}`, `{"id": 1, "ts": "soon"}`,
		`{"id": 1, "ts": 4611686018427387904}`, `{"id": 3, "ts": -4611686018427387904}`)
	f.expect("sort id | fields id, note", `[[1,"tie"],[3,null]]`)

	f = withTable(t, strings.Replace(byVersion, `"ts"`, `"at"`, 1))
	f.write("created noop updated", `{"id": 1, "at": "01/02/1960"}`, `{"id": 1, "at": "28/01/1960"}`, `{"id": 1, "at": "01/01/2024"}`)
}

func TestAggregateMergesColumnByColumn(t *testing.T) {
	rows := []string{
		`{"id": 1, "n": 2000000000, "cost": 0.1, "hi": 3, "lo": 3, "at": "01/02/2024", "seen": 7, "mean": 0.1, "first": "a", "last": "a", "note": "kept"}`,
		`{"id": 1, "n": 2000000000, "cost": 0.2, "hi": 9, "lo": -1, "at": "28/01/2024", "mean": 0.2, "first": "b", "last": "b", "note": null}`,
		`{"id": 1, "n": "1", "hi": 4, "lo": null, "seen": 7, "mean": 0.6, "last": null}`,
	}
	const fields, want = "fields n, cost, hi, lo, at, seen, mean, first, last, note", `[[4000000001,0.3,9,-1,"2024-02-01",2,0.3,"a",null,"kept"]]`
	together, apart := withTable(t, aggregate), withTable(t, aggregate)
	together.write("created updated updated", rows...)
	together.expect(fields, want)
	for _, row := range rows {
		apart.proxy.Must(t, http.MethodPost, "/"+apart.index+"/_doc", row)
	}
	apart.expect(fields, want)
	if shown := apart.proxy.PPL(t, "source="+apart.index).Body; strings.Contains(shown, "_pplproxy") || strings.Contains(shown, "state") {
		t.Errorf("working state shows: %s", shown)
	}
}

func TestAggregateFailsABadRowAlone(t *testing.T) {
	f := withTable(t, aggregate)
	reply := f.write("created 400 updated", `{"id": 1, "n": 9223372036854775806}`, `{"id": 1, "n": 5}`, `{"id": 1, "n": 1}`)
	if !strings.Contains(reply.Body, "overflow") {
		t.Errorf("the error does not say why: %s", reply.Body)
	}
	f.write("created 400 400 400 updated", `{"id": 2, "small": 2147483647}`, `{"id": 2, "small": 1}`, `{"id": 2, "n": 0.5}`,
		`{"id": 2, "ts": "bad", "n": 100}`, `{"id": 2, "ts": 1, "n": 1}`)
	f.expect("sort id | fields n, small, ts", `[[9223372036854775807,null,null],[1,2147483647,1]]`)
}

func TestARetryWithAnIdempotencyKeyCountsOnce(t *testing.T) {
	f := withTable(t, aggregate)
	plain := f.proxy
	// The new column is unmapped at first, so the retry merges the rows differently.
	rows := []string{`{"id": 1, "n": 1}`, `{"id": 1, "n": 1, "added": 1}`, `{"id": 1, "n": 1}`, `{"id": 2, "n": 5}`}
	f.proxy = plain.With("Idempotency-Key", "one")
	f.write("created updated updated created", rows...)
	f.proxy = f.startProxy().With("Idempotency-Key", "one")
	f.write("noop noop noop noop", rows...)
	f.expect("sort id | fields n", "[[3],[5]]")
	f.write("noop", rows[3])
	f.proxy = plain.With("Idempotency-Key", "two")
	f.write("updated updated updated updated", rows...)
	f.expect("sort id | fields n", "[[6],[10]]")
}

func TestKeysOfSeveralColumnsAndAnyLength(t *testing.T) {
	f := withTable(t, `"table.primary-key": "region, note"`)
	long := strings.Repeat("é", 600)
	f.write("created created created created updated", `{"region": "a,b", "note": "c"}`, `{"region": "a", "note": "b,c"}`,
		`{"region": "", "note": "`+long+`1"}`, `{"region": "", "note": "`+long+`2"}`, `{"note": "`+long+`1", "region": ""}`)
	// The ids are a stored format.
	f.expect(`where region = 'a' and note = 'b,c' | fields _id`, `[["a|b%2Cc"]]`)
}

func TestAMixedBulkKeepsItsOrder(t *testing.T) {
	f := withTable(t, aggregate)
	plain, alias := f.prefix+"plain", f.prefix+"current"
	f.node.Must(t, http.MethodPut, "/"+f.index+"/_alias/"+alias, nil)
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = fmt.Fprintf(writer, `{"create":{"_index":%[1]q}}
{"id":1,"n":1}
{"index":{"_index":%[2]q,"_id":"x"}}
{"id":1}
{"delete":{"_index":%[1]q,"_id":"1"}}
{"update":{"_index":%[1]q,"_id":"1"}}
{"doc":{}}
{"index":{"_index":%[3]q}}
{"id":1,"n":7}
{"create":{"_index":%[2]q,"_id":"x"}}
{"id":1}
`, f.index, plain, alias)
	_ = writer.Close()
	reply := f.proxy.With("Content-Encoding", "gzip").Do(t, http.MethodPost, "/_bulk", zipped.String())
	if got := outcomes(reply); got != "created created deleted 400 created 409" || !reply.Get("items.0.create").Exists() {
		t.Errorf("outcomes are %q: %s", got, reply.Body)
	}
	f.expect("fields n", "[[7]]")
	if got := f.proxy.Must(t, http.MethodPost, "/"+alias+"/_bulk?filter_path=items.*.result", bulkOf(`{"id": 1}`)).Body; got != `{"items":[{"index":{"result":"updated"}}]}` {
		t.Errorf("filter_path gives %s", got)
	}
}

func TestAMalformedBulkWritesNothing(t *testing.T) {
	f := withTable(t, firstRow)
	f.refused(http.MethodPost, "/"+f.index+"/_bulk", bulkOf(`{"id": 1}`)+"{\"upsert\":{}}\n{}\n", "line 3")
	f.refused(http.MethodPost, "/"+f.index+"/_bulk", strings.TrimSpace(bulkOf(`{"id": 1}`)), "newline")
	f.expect("stats count()", "[[0]]")
}

func TestABulkLargerThanWhatIsMergedAtOnce(t *testing.T) {
	f := withTable(t, aggregate)
	rows := make([]string, 3000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id": %d, "n": 1, "ts": %d, "note": %q}`, i%2, i, strings.Repeat("x", 2000))
	}
	f.write("created created"+strings.Repeat(" updated", len(rows)-2), rows...)
	f.expect("sort id | fields n, ts", "[[1500,2998],[1500,2999]]")
}

func TestAggregateStopsGuessingThatKeysAreNew(t *testing.T) {
	f := withTable(t, aggregate)
	failedCreates := func() int64 {
		return f.node.Must(t, http.MethodGet, "/"+f.index+"/_stats/indexing", nil).Get("_all.primaries.indexing.index_failed").Int()
	}
	f.write("created created", `{"id": 1, "n": 1, "last": "a"}`, `{"id": 2, "n": 1}`)
	// The row that cannot be merged must wait for the second try of the one before it.
	f.write("updated created updated", `{"id": 1, "n": 2, "last": "b"}`, `{"id": 3, "n": 1}`, `{"id": 1, "n": "4", "last": "c"}`)
	wrongGuesses := failedCreates()
	f.write("updated updated", `{"id": 2, "n": 2}`, `{"id": 3, "n": 2}`)
	if after := failedCreates(); wrongGuesses != 1 || after != 1 {
		t.Errorf("%d creates failed and then %d in all, want 1 and 1", wrongGuesses, after)
	}
	f.expect("sort id | fields n, last", `[[7,"c"],[3,null],[3,null]]`)
}

func TestARowThatTheClusterCannotParseFailsAlone(t *testing.T) {
	nested := func(depth int) string {
		return `{"id": 1, "note": ` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `}`
	}
	for _, engine := range []string{firstRow, aggregate} {
		f := withTable(t, engine)
		f.write("400 400 400 400 400 400 400 400 created", `{"id": 1, "id": 2}`, `{"id": 1, "n": 1, "n": 2}`, `{"id": 1, "o": [{"a": 1, "a": 2}]}`,
			"{\"id\": 1, \"note\": \"\xff\"}", `{"id": 1, "\u005fpplproxy": true}`, `{"id": 1 /* a comment */}`,
			`{"id": 1, "note": `+strings.Repeat("[", 8<<20), `{"id": 1, "ts": 1`+strings.Repeat("0", 2000)+`}`, `{"id": 3}`)
		f.expect("fields id", "[[3]]")
	}
	withTable(t, aggregate).write("400 created", nested(1500), nested(3))
}

func TestANestedKeyHasOneValue(t *testing.T) {
	f := setUp(t)
	f.proxy.Must(t, http.MethodPut, "/"+f.index, `{"settings": {"table.primary-key": "a.b"}, "mappings": {"properties": {"a.b": {"type": "long"}}}}`)
	f.write("created updated updated 400 400 400", `{"a": {"b": 1}}`, `{"a.b": 1}`, `{"a": [{"c": 2}], "a.b": 1}`,
		`{"a.b": 1, "a": {"b": 2}}`, `{"a.b": 1, "a": [{"b": 2}]}`, `{"a": [{"b": 2}]}`)
}
