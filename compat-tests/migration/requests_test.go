package migration

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"pplproxy/compat-tests/harness"
)

const movedB = "routes: [{index: '~b*', cluster: new}]"

func (c clusters) requests(t *testing.T) {
	s := c.scene(t, movedB, "--tables", "*table")
	at := s.proxy.Endpoint
	s.load(c.old, "~a", `{"n":1}`)
	s.load(c.old, "~b", `{"n":-1}`)
	s.expect(at, "PUT /~b/_doc/1?refresh=true", `{"n":2}`, "result", `"created"`)
	s.expect(c.new, "GET /~b/_doc/1", "", "_source.n", "2")
	s.expect(at, "GET /~b*/_search", "", "hits.hits.#._source.n", "[2]")
	s.expect(at, "GET /upstream:~b/_search", "", "hits.hits.#._source.n", "[-1]")
	s.expect(at, "GET /~*,-~b/_search", "", "hits.hits.#._source.n", "[1]")
	s.expect(at, "GET /~*/_count?filter_path=count", "", "@this", `{"count":2}`)
	s.expect(at, "GET /~*/_mapping", "", "@keys", `["~a","~b"]`)
	s.expect(at, "POST /~*/_close", "", "error.reason", `"[~*] is on the clusters new and upstream, and this request can go to only one"`)
	s.expect(at, "POST /_aliases", `{"actions":[{"add":{"index":"~b","alias":"~b-alias"}}]}`, "acknowledged", "true")
	s.expect(at, "POST /_reindex?refresh=true", `{"source":{"index":"~b-alias"},"dest":{"index":"~b2"}}`, "created", "1")
	s.expect(c.new, "GET /~b2/_doc/1", "", "_source.n", "2")
	s.expect(at, "POST /_reindex", `{"source":{"index":"~a"},"dest":{"index":"~b3"}}`, "status", "400")

	s.expect(at, "PUT /~btable", `{"settings":{"table.primary-key":"k"},"mappings":{"properties":{"k":{"type":"keyword"}}}}`, "acknowledged", "true")
	s.expect(at, "POST /~btable/_bulk?refresh=true", strings.Repeat("{\"index\":{}}\n{\"k\":\"x\"}\n", 2), "errors", "false")
	s.expect(c.new, "GET /~btable/_count", "", "count", "1")
}

func (c clusters) batches(t *testing.T) {
	s := c.scene(t, movedB)
	at := s.proxy.Endpoint
	const mixed = `{"index":{"_id":"1"}}
{"n":1}
{"create":{"_index":"~b","_id":"2"}}
{"n":2}
{"delete":{"_id":"3"}}
{"update":{"_index":"~b","_id":"4"}}
{"doc":{}}
{"index":{"_id":"5"}}
{"n":5}
`
	s.expect(at, "POST /~a/_bulk", mixed+"{\"index\":\n", "status", "400")
	for _, api := range []string{"_bulk", "_msearch", "_mget"} { // too deep for a parser that recurses
		s.expect(at, "POST /~a/"+api, strings.Repeat("[", 20<<20)+"\n{}\n", "status", "400")
	}
	s.expect(at, "GET /~*/_count", "", "count", "0")
	s.expect(at, "POST /~a/_bulk?refresh=true", mixed, "[errors,items.#.*._id,items.#.*.status]", `[true,["1","2","3","4","5"],[201,201,404,404,201]]`)
	s.expect(c.old, "GET /~*/_search?sort=n", "", "hits.hits.#._id", `["1","5"]`)
	s.expect(c.new, "GET /~*/_search", "", "hits.hits.#._id", `["2"]`)

	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte(s.expand(mixed)))
	_ = w.Close()
	reply := at.With("Content-Encoding", "gzip").Do(t, http.MethodPost, s.expand("/~a/_bulk?filter_path=items.*.error.type"), zipped.String())
	if want := `{"items":[{"create":{"error":{"type":"version_conflict_engine_exception"}}},{"update":{"error":{"type":"document_missing_exception"}}}]}`; reply.Body != want {
		t.Errorf("a compressed, filtered bulk: %s", reply.Body)
	}

	s.expect(at, "POST /~a/_mget", `{"docs":[{"_id":"5"},{"_index":"~b","_id":"2"},{"_id":"1"}]}`, "docs.#._source.n", "[5,2,1]")
	s.expect(at, "POST /~b/_msearch", "{\"index\":[\"~a\"]}\n{}\n{}\n{}\n{\"index\":\"~*\"}\n{}\n{\"index\":\"~none\"}\n{}\n{\"index\":\"~a*\"}\n{}\n",
		"[responses.#.status,responses.#.hits.total.value]", "[[200,200,200,404,200],[2,1,3,2]]")
}

func (c clusters) handles(t *testing.T) {
	s := c.scene(t, movedB)
	at := s.proxy.Endpoint
	s.load(c.old, "~a", `{"n":1}`, `{"n":2}`)
	s.load(c.new, "~b", `{"n":3}`, `{"n":4}`)
	s.load(c.old, "~b", `{"n":-1}`)
	for index, second := range map[string]string{"~a": "[2]", "~b": "[4]"} {
		scroll := at.Must(t, http.MethodGet, s.expand("/"+index+"/_search?scroll=1m&size=1&sort=n"), nil).Get("_scroll_id").Raw
		s.expect(at, "POST /_search/scroll", `{"scroll":"1m","scroll_id":`+scroll+`}`, "hits.hits.#._source.n", second)
		s.expect(at, "DELETE /_search/scroll", `{"scroll_id":`+scroll+`}`, "num_freed", "2")
		pit := at.Must(t, http.MethodPost, s.expand("/"+index+"/_search/point_in_time?keep_alive=1m"), nil).Get("pit_id").Raw
		s.expect(at, "POST /_search?from=1&sort=n", `{"pit":{"id":`+pit+`}}`, "hits.hits.#._source.n", second)
		s.expect(at, "DELETE /_search/point_in_time", `{"pit_id":[`+pit+`]}`, "pits.#.successful", "[true]")
		s.expect(at, "GET /"+index+"/_stats/search", "", "_all.total.search.open_contexts", "0")
		task := at.Must(t, http.MethodPost, s.expand("/"+index+"/_update_by_query?wait_for_completion=false"), nil).Get("task").Str
		harness.Eventually(t, "the task", func() bool { return at.Do(t, http.MethodGet, "/_tasks/"+task, nil).Get("completed").Bool() })
	}
}

func (c clusters) reload(t *testing.T) {
	s := c.scene(t, movedB)
	s.load(c.old, "~b", `{"n":1}`)
	s.load(c.new, "~b", `{"n":2}`)
	// The empty file comes first, before the proxy has had a look at the good one.
	for _, bad := range [][2]string{
		{"", "empty"},
		{"routes: [{index: b, clustr: new}]", `did you mean "routes.cluster"`},
		{"routes: [{index: b, cluster: nwe}]", `no cluster is named "nwe"`},
	} {
		config, want := bad[0], bad[1]
		rewrite(t, s.proxy, config, "the old routes stay in force")
		if got := s.proxy.Must(t, http.MethodGet, "/_pplproxy/routes", nil).Get("reload_error").Str; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", config, got, want)
		}
		s.expect(s.proxy.Endpoint, "GET /~b/_doc/1", "", "_source.n", "2")
	}
	rewrite(t, s.proxy, "routes: []", "routes reloaded")
	s.expect(s.proxy.Endpoint, "GET /~b/_doc/1", "", "_source.n", "1")
	if err := s.proxy.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "a reload on SIGHUP", func() bool { return strings.Count(s.proxy.Log(t), "routes reloaded") == 2 })
}
