package secondary

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func (f *fixture) expect(filter, ids string) {
	f.Helper()
	if got := f.agrees(filter); got != ids {
		f.Fatalf("%s keeps %s, want %s", filter, got, ids)
	}
}

func withIndex(t *testing.T, documents int) *fixture {
	f := setUp(t)
	f.load(f.index, 2, numbered(documents, 0))
	f.start("")
	f.define("v", "", "v")
	f.catchUp("v")
	return f
}

func TestLaggingIndex(t *testing.T) {
	f := withIndex(t, 2500)
	explained := f.proxy.Explain(f, f.query("where v = 1234")).Body
	if !strings.Contains(explained, `"secondaryIndex"`) || strings.Contains(explained, `"1234"`) || f.usesIndex("where v > 5") {
		t.Fatalf("the index must serve selective filters alone, and show no key: %s", explained)
	}
	f.freeze()
	f.write(`{"index": {"_id": "1"}}`, `{"id": 1, "v": 7}`, `{"delete": {"_id": "7"}}`, `{"index": {"_id": "2400"}}`, `{"id": 2400}`,
		`{"index": {}}`, `{"id": 9001, "v": "7"}`, `{"index": {}}`, `{"id": 9002, "v": [1, 7]}`, `{"delete": {"_id": "2000"}}`)
	f.expect("where v in (7, 8, 2400)", "[1,8,9001,9002]")
	if lag := f.proxy.Must(f, http.MethodGet, routes+"v", nil).Get("lag").Int(); lag != 6 {
		t.Errorf("the lag is %d, want 6", lag)
	}
	f.thaw()
	f.catchUp("v")
	if records, entries := len(f.entries("")), len(f.entries("v")); records != 2500 || entries != 2499 {
		t.Errorf("%d records and %d entries, want 2500 and 2499", records, entries)
	}

	// Only an answer that comes from the entries can lose a row with them.
	f.node.Must(f, http.MethodPost, "/"+f.stores+"-entries-*/_delete_by_query?refresh&expand_wildcards=all", `{"query": {"term": {"number": 8}}}`)
	if rows := f.proxy.PPL(f, f.query("where v = 8")).Get("total").Raw; rows != "0" {
		t.Errorf("the query found %s rows, so it did not rely on the index", rows)
	}
}

func TestSourcesAndStoresComeAndGo(t *testing.T) {
	f := withIndex(t, 50)
	f.freeze()
	f.node.Must(f, http.MethodDelete, "/"+f.index, nil)
	f.load(f.index, 2, numbered(50, 10))
	f.expect("where v = 20", "[10]")
	f.thaw()
	f.catchUp("v")

	f.freeze()
	f.load(f.index+"2", 1, numbered(30, 15))
	f.expect("where v = 20", "[5,10]")
	f.node.Must(f, http.MethodDelete, "/"+f.stores+"-entries-*?expand_wildcards=all", nil)
	f.expect("where v = 20", "[5,10]")
	f.thaw()
	f.catchUp("v")
	f.expect("where v = 20", "[5,10]")
	if !f.usesIndex("where v = 20") {
		t.Error("the rebuilt index is not used")
	}

	f.node.Must(f, http.MethodDelete, "/"+f.index, nil)
	f.eventually("lost the entries of a deleted source", func() bool { return len(f.entries("v")) == 30 && len(f.entries("")) == 30 })
	f.proxy.Must(f, http.MethodDelete, routes+"v", nil)
	f.expect("where v = 20", "[5]")
	f.eventually("deleted its stores", func() bool { return f.ownIndices() == "catalog requests" })
}

// A shrunk shard repeats sequence numbers, and a split one has gaps in them.
func TestResizedSources(t *testing.T) {
	const documents = 2500
	f := setUp(t)
	f.load(f.index, 3, numbered(documents, 0))
	f.start("")
	f.define("v", "", "v")
	f.catchUp("v")
	for i, step := range []struct {
		how    string
		shards int
	}{{"_shrink", 1}, {"_clone", 1}, {"_split", 2}} {
		// The copy takes the name of its source, which the frozen entries are still about.
		f.freeze()
		f.node.Resize(f, step.how, f.index, f.stores+"copy", step.shards)
		f.node.Must(f, http.MethodDelete, "/"+f.index, nil)
		f.node.Resize(f, "_clone", f.stores+"copy", f.index, step.shards)
		f.node.Must(f, http.MethodDelete, "/"+f.stores+"copy", nil)
		id := strconv.Itoa(i + 1)
		f.write(`{"index": {"_id": "`+id+`"}}`, `{"id": `+id+`, "v": -`+id+`}`)
		f.expect("where v in (-"+id+", 2000)", "["+id+",2000]")
		f.thaw()
		f.catchUp("v")
		f.expect("where v in (-"+id+", 2000)", "["+id+",2000]")
		if !f.usesIndex("where v = 2000") {
			t.Errorf("no index after %s", step.how)
		}
		f.eventually("had an entry for each document after "+step.how, func() bool { return len(f.entries("v")) == documents })
	}
}

func (f *fixture) ownIndices() string {
	listing := f.node.Must(f, http.MethodGet, "/_cat/indices/"+f.stores+"*?h=index&s=index&expand_wildcards=all", nil).Body
	return strings.Join(strings.Fields(strings.ReplaceAll(listing, f.stores+"-", "")), " ")
}

func TestBadRequestsAndSuggestionsWriteNothing(t *testing.T) {
	f := setUp(t)
	f.load(f.index, 1, numbered(20, 0))
	f.start(", slow_query: 1ns, auto_after: 1")
	for _, c := range []struct{ name, members, mentions string }{
		{"Upper", `"path": "v"`, "lower-case"}, {"a", `"input": "body"`, "needs a source and a path"}, {"a", `"paht": "v"`, "paht"},
		{"a", `"path": "id"`, "is mapped"}, {"a", `"input": "id", "path": "v"`, "must be a text"}, {"a", `"input": "body", "path": "a..b"`, "empty key"},
	} {
		reply := f.proxy.Do(f, http.MethodPut, routes+c.name, `{"source": "`+f.index+`", `+c.members+`}`)
		if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, c.mentions) {
			t.Errorf("%v: got %d %s", c, reply.Status, reply.Body)
		}
	}
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		if reply := f.proxy.Do(f, method, routes+"absent", nil); reply.Status != http.StatusNotFound {
			t.Errorf("%s of an absent index: %d %s", method, reply.Status, reply.Body)
		}
	}
	f.expect("where v = 3 and id = 3", "[3]")
	f.expect("where v = 4", "[4]")
	f.expect("where nowhere = 4", "[]")
	const shown = "suggestions.#.[path,slow_queries]"
	if got := f.proxy.Must(f, http.MethodGet, routes, nil).Get(shown).Raw; got != `[["v",2],["nowhere",1]]` {
		t.Errorf("suggestions are %s", got)
	}
	if got := f.proxy.With("Cookie", "user=another").Must(f, http.MethodGet, routes, nil).Get(shown).Raw; got != `[["v",2]]` {
		t.Errorf("another caller is shown %s", got)
	}
	if own := f.ownIndices(); own != "" {
		t.Errorf("the proxy wrote %s unasked", own)
	}
}

func TestAutomaticIndices(t *testing.T) {
	f := setUp(t)
	f.load(f.index, 1, numbered(20, 0))
	f.load(f.stores+"big", 1, numbered(8000, 0))
	f.start(", slow_query: 1ns, auto_after: 2, auto_budget: 1MB", "--auto-index")
	for range 2 {
		f.proxy.PPL(f, "source="+f.stores+"big | where v = 3")
	}
	f.eventually("used an automatic index", func() bool { return f.agrees("where v = 3") == "[3]" && f.usesIndex("where v = 3") })
	listed := f.proxy.Must(f, http.MethodGet, routes, nil)
	if listed.Get("indexes.#.auto").Raw != "[true]" || listed.Get("suggestions.#").Int() != 1 {
		t.Errorf("want one automatic index, and the one over the budget as a suggestion: %s", listed.Body)
	}
	f.define("manual", "", "w")
	f.start(", unused_after: 1ms", "--auto-index")
	f.eventually("dropped only its own index", func() bool {
		return f.proxy.Must(f, http.MethodGet, routes, nil).Get("indexes.#.name").Raw == `["manual"]`
	})
	f.catchUp("manual") // so that no index is being deleted while the test cleans up
}
