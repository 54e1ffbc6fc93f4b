// Package secondary tests secondary indices end to end.
package secondary

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

const (
	mapping = `{"dynamic": false, "properties": {"id": {"type": "long"}, "body": {"type": "text"}}}`
	routes  = "/_pplproxy/indexes/"
)

type fixture struct {
	*testing.T
	node  harness.Endpoint
	proxy *harness.Proxy
	// index is the first source, and stores starts the names of the proxy's own indices.
	index, stores string
	// config is more keys for every proxy.
	config string
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, node: harness.Node(t)}
	prefix := f.node.Prefix(t)
	f.index, f.stores = prefix+"logs", prefix+"own"
	return f
}

// start replaces the proxy, as a crash would. keys are more members of its indexes section.
func (f *fixture) start(keys string, flags ...string) {
	if f.proxy != nil {
		f.proxy.Kill()
	}
	if !strings.Contains(keys, "interval") {
		keys += ", interval: 50ms"
	}
	if !strings.Contains(keys, "lease") {
		keys += ", lease: 500ms"
	}
	f.proxy = harness.StartProxy(f, f.node.URL, fmt.Sprintf("%s\nindexes: {prefix: %s%s}", f.config, f.stores, keys), flags...)
}

// freeze leaves a proxy that uses the indices but never advances them.
func (f *fixture) freeze() {
	f.start(", lease: 1h") // for which it waits for the killed one
	f.proxy.Must(f, http.MethodGet, routes, nil)
}

func (f *fixture) thaw() { f.start("") }

func (f *fixture) define(name, input, path string) {
	f.Helper()
	f.proxy.Must(f, http.MethodPut, routes+name, map[string]string{"source": f.index + "*", "input": input, "path": path})
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("never %s: %s\n%s", what, f.proxy.Do(f, http.MethodGet, routes, nil).Body, f.proxy.Log(f))
		}
	}
}

func (f *fixture) catchUp(names ...string) {
	f.Helper()
	for _, name := range names {
		f.eventually(name+" caught up", func() bool {
			status := f.proxy.Do(f, http.MethodGet, routes+name, nil)
			return status.Get("state").Str == "ready" && status.Get("lag").Raw == "0"
		})
	}
}

func (f *fixture) query(steps string) string { return "source=" + f.index + "* | " + steps }

func (f *fixture) usesIndex(steps string, params ...string) bool {
	f.Helper()
	return strings.Contains(f.proxy.Explain(f, f.query(steps), params...).Body, `"secondaryIndex"`)
}

// agrees returns the ids that a filter keeps, which must be those without pushdown.
func (f *fixture) agrees(filter string, params ...string) string {
	f.Helper()
	query := f.query(filter + " | sort id | fields id")
	got, want := f.proxy.PPL(f, query, params...), f.proxy.PPL(f, query, "pushdown=false")
	if got.Status != http.StatusOK || got.Get("datarows").Raw != want.Get("datarows").Raw {
		f.Fatalf("%s\n got %s\nwant %s", query, got.Body, want.Body)
	}
	return got.Get("datarows|@flatten|@ugly").Raw
}

// entries returns the documents of an index's store, or of the records, without their feed's id.
func (f *fixture) entries(name string) (all []string) {
	f.Helper()
	store := f.stores + "-records"
	if name != "" {
		store = f.node.Must(f, http.MethodGet, "/"+f.stores+"-catalog/_doc/catalog", nil).Get("_source.definitions." + name + ".store").Str
	}
	for _, hit := range f.node.Must(f, http.MethodGet, "/"+store+"/_search?size=10000", nil).Get("hits.hits.#._source").ForEach {
		if hit.Get("key").Exists() {
			all = append(all, hit.Get("{key,index,shard,routing,seq_no,text,number,other}").Raw)
		}
	}
	slices.Sort(all)
	return all
}

func (f *fixture) write(lines ...string) {
	f.Helper()
	f.node.Must(f, http.MethodPost, "/"+f.index+"/_bulk?refresh=true", strings.Join(lines, "\n")+"\n")
}

// numbered returns documents whose id counts from 1, and whose v is id+offset.
func numbered(count, offset int) (documents []string) {
	for id := 1; id <= count; id++ {
		documents = append(documents, fmt.Sprintf(`{"id": %d, "v": %d}`, id, id+offset))
	}
	return documents
}

// load creates a source that commits each write at once, so that no test waits for a timer.
func (f *fixture) load(index string, shards int, documents []string) {
	f.Helper()
	f.node.Must(f, http.MethodPut, "/"+index+"?wait_for_active_shards=all",
		fmt.Sprintf(`{"settings": {"number_of_shards": %d, "number_of_replicas": %d}, "mappings": %s}`, shards, harness.Replicas(), mapping))
	var bulk strings.Builder
	for i, document := range documents {
		fmt.Fprintf(&bulk, "{\"index\": {\"_id\": \"%d\"}}\n%s\n", i+1, document)
	}
	if len(documents) > 0 {
		f.node.Must(f, http.MethodPost, "/"+index+"/_bulk?refresh=true", bulk.String())
	}
}
