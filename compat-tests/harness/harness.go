// Package harness runs the real pplproxy binary against a real node, for tests
// and benchmarks. It imports nothing of the product.
package harness

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Endpoint is a node or a proxy.
type Endpoint struct {
	URL    string
	Header http.Header  // sent with every request
	Client *http.Client // nil for plain HTTP
}

// Node returns the scratch node that `make test` started.
func Node(t testing.TB) Endpoint {
	t.Helper()
	url := os.Getenv("PPLPROXY_TEST_NODE")
	if url == "" {
		t.Fatal("PPLPROXY_TEST_NODE is not set; run `make test`, which starts a scratch node")
	}
	return Endpoint{URL: url}
}

// ClusterVariable lists the URLs of all nodes if Node is one of several. Proxies then
// use them all, and indices get a replica.
const ClusterVariable = "PPLPROXY_TEST_CLUSTER_NODES"

// Replicas is the number of replicas that a test's index should have.
func Replicas() int { return min(len(os.Getenv(ClusterVariable)), 1) }

// With returns the endpoint with one more header.
func (e Endpoint) With(name, value string) Endpoint {
	if e.Header = e.Header.Clone(); e.Header == nil {
		e.Header = http.Header{}
	}
	e.Header.Set(name, value)
	return e
}

// Anonymous returns the endpoint without credentials.
func (e Endpoint) Anonymous() Endpoint {
	e.Header = e.Header.Clone()
	e.Header.Del("Authorization")
	return e
}

// Uncached returns the endpoint with the cache bypassed. A test that uses it says why.
func (e Endpoint) Uncached() Endpoint { return e.With("Cache-Control", "no-cache") }

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Get reads a gjson path of the body.
func (r Reply) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

var client = &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 256}}

// Try sends a request whose body is nil, a string, or something to marshal.
func (e Endpoint) Try(method, path string, body any) (Reply, error) {
	text, isText := body.(string)
	data := []byte(text)
	if !isText && body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return Reply{}, err
		}
	}
	request, err := http.NewRequest(method, e.URL+path, bytes.NewReader(data))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	for name, values := range e.Header {
		request.Header[name] = values
	}
	response, err := cmp.Or(e.Client, client).Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err = io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(data)}, err
}

// Do is Try that fails the test if no response comes.
func (e Endpoint) Do(t testing.TB, method, path string, body any) Reply {
	t.Helper()
	reply, err := e.Try(method, path, body)
	if err != nil {
		t.Fatalf("%s %s: %v", method, path, err)
	}
	return reply
}

// Must is Do that also fails the test on an error status or a rejected bulk item.
func (e Endpoint) Must(t testing.TB, method, path string, body any) Reply {
	t.Helper()
	reply := e.Do(t, method, path, body)
	if reply.Status >= http.StatusMultipleChoices || reply.Get("errors").Bool() {
		t.Fatalf("%s %s: HTTP %d: %.2000s", method, path, reply.Status, reply.Body)
	}
	return reply
}

// PPL sends a query. Each param is like "pushdown=false".
func (e Endpoint) PPL(t testing.TB, query string, params ...string) Reply {
	t.Helper()
	return e.Do(t, http.MethodPost, "/_plugins/_ppl?"+strings.Join(params, "&"), map[string]string{"query": query})
}

// Explain returns how a query would run.
func (e Endpoint) Explain(t testing.TB, query string, params ...string) Reply {
	t.Helper()
	return e.Must(t, http.MethodPost, "/_plugins/_ppl/_explain?"+strings.Join(params, "&"), map[string]string{"query": query})
}

// Prefix returns a start for index names that no other test uses. The indices are
// deleted when the test ends.
func (e Endpoint) Prefix(t testing.TB) string {
	prefix := "t" + strings.ToLower(rand.Text()[:7]) + "_"
	t.Cleanup(func() { e.Do(t, http.MethodDelete, "/"+prefix+"*?expand_wildcards=all", nil) })
	return prefix
}

// Load creates an index and fills it with documents, one JSON object each, in
// order. mapping is the body of "mappings", or empty. Documents get ids from 1.
func (e Endpoint) Load(t testing.TB, index string, shards int, mapping string, documents []string) {
	t.Helper()
	if mapping == "" {
		mapping = "{}"
	}
	e.Must(t, http.MethodPut, "/"+index+"?wait_for_active_shards=all", map[string]any{
		"settings": map[string]any{"number_of_shards": shards, "number_of_replicas": Replicas(), "translog.durability": "async"},
		"mappings": json.RawMessage(mapping),
	})
	var bulk bytes.Buffer
	for i, document := range documents {
		_ = json.NewEncoder(&bulk).Encode(map[string]any{"index": map[string]int{"_id": i + 1}})
		bulk.WriteString(document + "\n")
	}
	if len(documents) > 0 {
		e.Must(t, http.MethodPost, "/"+index+"/_bulk?refresh=true", bulk.String())
	}
}

// Resize makes a writable copy of an index, which takes no more writes itself. how is
// _shrink, _split or _clone.
func (e Endpoint) Resize(t testing.TB, how, from, to string, shards int) {
	t.Helper()
	const settled = "?wait_for_status=green&wait_for_no_relocating_shards=true&timeout=5m"
	const node, blocked = "index.routing.allocation.require._id", "index.blocks.write"
	id := e.Must(t, http.MethodGet, "/_nodes/_local/os", nil).Get("nodes.@keys.0").Str
	e.Must(t, http.MethodPut, "/"+from+"/_settings", map[string]any{node: id, blocked: true, "number_of_replicas": 0})
	e.Must(t, http.MethodGet, "/_cluster/health/"+from+settled, nil)
	e.Must(t, http.MethodPost, "/"+from+"/"+how+"/"+to, map[string]any{
		"settings": map[string]any{node: nil, blocked: nil, "index.number_of_shards": shards, "index.number_of_replicas": Replicas()},
	})
	e.Must(t, http.MethodGet, "/_cluster/health/"+to+settled, nil)
}
