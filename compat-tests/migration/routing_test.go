package migration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// refused checks that the proxy answers with an error that gives a reason.
func (s *scene) refused(request, body, reason string) {
	s.t.Helper()
	method, address, _ := strings.Cut(s.expand(request), " ")
	reply := s.proxy.Do(s.t, method, address, s.expand(body))
	if reply.Status < http.StatusBadRequest || !strings.Contains(reply.Get("error.reason").Str, s.expand(reason)) {
		s.t.Errorf("%s %s: got %d %.500s, want an error with %q", request, body, reply.Status, reply.Body, reason)
	}
}

// withPlugins relays to a node, and answers for the plugins that it lacks with its own name.
type withPlugins struct {
	*httptest.Server
	isDown atomic.Bool
}

func addPlugins(t *testing.T, name string, node harness.Endpoint) *withPlugins {
	target, err := url.Parse(node.URL)
	if err != nil {
		t.Fatal(err)
	}
	p, relay := &withPlugins{}, httputil.NewSingleHostReverseProxy(target)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.isDown.Load() {
			panic(http.ErrAbortHandler)
		} else if !strings.HasPrefix(r.URL.Path, "/_plugins/") && !strings.HasPrefix(r.URL.Path, "/_opendistro/") {
			relay.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"on":%q}`, name)
	}))
	t.Cleanup(p.Close)
	return p
}

// staleCopy has ~b on both clusters, served by the new one, and ~a on the old one.
func (c clusters) staleCopy(t *testing.T) (_ *scene, newRelay *withPlugins) {
	s := &scene{clusters: c, t: t, prefix: c.prefix(t)}
	newRelay = addPlugins(t, "new", c.new)
	s.proxy = harness.StartProxy(t, addPlugins(t, "old", c.old).URL, s.expand(movedB), "--cluster", "new="+newRelay.URL)
	s.load(c.old, "~a", `{"n":1,"k":"x"}`)
	s.load(c.old, "~b", `{"n":-1,"stale":true}`, `{"n":-2}`)
	s.load(c.new, "~b", `{"n":2,"k":"x","fresh":true}`)
	return s, newRelay
}

func (c clusters) pluginRoutes(t *testing.T) {
	s, _ := c.staleCopy(t)
	for request, want := range map[[2]string]string{
		{"POST /_plugins/_sql", `{"query":"SELECT foreign_one(n) FROM ~b"}`}:                      "new",
		{"POST /_opendistro/_sql/_explain", `{"query":"select foreign_one(n) from ~b*"}`}:         "new",
		{"POST /_plugins/_sql", `{"query":"SELECT foreign_one(1) AS ~b FROM ~a WHERE k = '~b'"}`}: "old",
		{"POST /_plugins/_sql", `{"query":"SELECT foreign_one(1)"}`}:                              "old",
		{"POST /_plugins/_sql", "{\"query\":\"DELETE\nFROM ~b\"}"}:                                "new",
		{"POST /_plugins/_ppl", `{"query":"source=~b | kmeans centroids=3"}`}:                     "new",
		{"POST /_plugins/_ppl", `{"query":"source=~a | kmeans centroids=3"}`}:                     "old",
		{"POST /_plugins/_ism/add/~b", `{"policy_id":"p"}`}:                                       "new",
		{"GET /_plugins/_ism/explain/~a", ""}:                                                     "old",
		{"POST /_plugins/_asynchronous_search?index=~b", `{}`}:                                    "new",
		{"PUT /_plugins/_security/api/roles/r", `{"index_patterns":["*","~b"]}`}:                  "old",
		{"POST /_plugins/_later/thing", `{"index":"~a","cron":"0 * * * *"}`}:                      "old",
	} {
		s.expect(s.proxy.Endpoint, request[0], request[1], "on", `"`+want+`"`)
	}
	for request, reason := range map[[2]string]string{
		{"POST /_plugins/_sql", `{"query":"SELECT foreign_one(1) FROM ~a x JOIN ~b y ON x.n = y.n"}`}: "is on the clusters",
		{"POST /_plugins/_sql", `{"query":"DELETE FROM ~*"}`}:                                         "is on the clusters",
		{"POST /_plugins/_sql", `{"query":"SOMETHING NEW ~b"}`}:                                       "may name [~b]",
		{"POST /_plugins/_ppl", `{"query":"source=~a | lookup ~b k | kmeans"}`}:                       "may name [~b]",
		{"POST /_plugins/_asynchronous_search", `{}`}:                                                 "is on the clusters",
		{"GET /_plugins/_later/~b", ""}:                                                               "may name [~b]",
		{"GET /_plugins/_later?of=%3C~b-%7Bnow%7D%3E", ""}:                                            "may name [<~b-{now}>]",
		{"PUT /_plugins/_rollup/jobs/j", `{"rollup":{"source_index":"~\u0062"}}`}:                     "may name [~b]",
		{"POST /_plugins/_alerting/monitors", `{"indices":["*"]}`}:                                    "may name [*]",
		{"PUT /_snapshot/repository/all", ""}:                                                         "a snapshot holds the indices of one",
		{"POST /_snapshot/repository/all/_restore", ""}:                                               "also uses [*]",
		{"PUT /~b/_clone/~c", ""}:                                                                     "also uses [~c]",
	} {
		s.refused(request[0], request[1], reason)
	}
}

func (c clusters) routesWithoutAnIndex(t *testing.T) {
	s, newRelay := c.staleCopy(t)
	at := s.proxy.Endpoint
	s.must(c.old, "PUT /~b/_alias/~left", "")
	s.must(at, "PUT /~b/_alias/~current", "")
	s.must(at, "PUT /~a/_alias/~plain", "")
	s.expect(at, "GET /_mapping", "", s.expand("[~a.mappings.properties.k.type,~b.mappings.properties.@keys]"),
		`["keyword",["fresh","k","n","v"]]`)
	s.expect(at, "GET /_field_caps?fields=fresh,stale", "", "fields.@keys", `["fresh"]`)
	s.expect(at, "GET /_mapping/field/fresh", "", s.expand("~b.mappings.@keys"), `["fresh"]`)
	uuid := s.must(c.new, "GET /~b", "").Get("*.settings.index.uuid").Raw
	s.expect(at, "GET /_settings", "", s.expand("~b.settings.index.uuid"), uuid)
	s.expect(at, "GET /_alias", "", s.expand("~b.aliases.@keys"), `["~current"]`)
	s.expect(at, "GET /_alias/~current,~plain", "", "@keys", `["~a","~b"]`)
	s.expect(at, "GET /_alias/~left", "", "status", "404")
	s.expect(at, "GET /_cat/aliases/~*?format=json&h=alias&s=alias", "", "@this", `[{"alias":"~current"},{"alias":"~plain"}]`)
	s.expect(at, "GET /_cat/count/~*?format=json", "", "#.count", `["2"]`)
	s.expect(at, "GET /_cat/shards/~*?format=json&h=prirep", "", "#", "4")

	pit := s.must(at, "POST /~b/_search/point_in_time?keep_alive=1m", "").Get("pit_id").Raw
	s.expect(at, "POST /_msearch", "{\"index\":\"~a\"}\n{}\n{}\n{\"pit\":{\"id\":"+pit+"}}\n",
		"responses.#.hits.hits.#._source.n", "[[1],[2]]")
	s.must(at, "DELETE /_search/point_in_time", `{"pit_id":[`+pit+`]}`)

	s.must(at, "GET /_cluster/health", "")
	s.expect(at, "GET /_pplproxy/health", "", "status", `"ok"`)
	newRelay.isDown.Store(true)
	s.expect(at, "GET /_pplproxy/health", "", "status", `"unavailable"`)
	s.refused("GET /_cluster/health", "", "cannot be reached")
	s.expect(at, "GET /~a/_count", "", "count", "1")
}

func (c clusters) lookups(t *testing.T) {
	s, _ := c.staleCopy(t)
	at := s.proxy.Endpoint
	lookup := func(index string) string {
		return `{"query":{"terms":{"k":{"index":"` + index + `","id":"1","path":"k"}}}}`
	}
	s.expect(at, "POST /~b/_count", lookup("~b"), "count", "1")
	s.expect(at, "POST /~a/_count", `{"query":{"term":{"index":"~b"}}}`, "count", "0")
	for _, api := range []string{"_search", "_count", "_explain/1", "_delete_by_query"} {
		s.refused("POST /~a/"+api, lookup("~b"), "also uses [~b]")
	}
	s.refused("POST /~b/_search", "/* why */"+lookup("~a"), "also uses [~a]")
	s.refused("GET /~a/_search?source_content_type=application/json&source="+url.QueryEscape(lookup("~b")), "", "also uses [~b]")
	s.refused("POST /~a/_search/template", `{"source":`+lookup("{{of}}")+`,"params":{"of":"~b"}}`, "also uses [~b]")
	s.expect(at, "POST /~a/_search/template", `{"source":`+lookup("{{of}}")+`,"params":{"of":"~a"}}`, "hits.total.value", "1")
	s.forget("/_scripts/~lookup")
	s.must(at, "PUT /_scripts/~lookup", `{"script":{"lang":"mustache","source":`+lookup("{{of}}")+`}}`)
	s.refused("POST /~b/_search/template", `{"id":"~lookup","params":{"of":"~a"}}`, "also uses [~a]")
	s.expect(at, "POST /~a/_msearch", "{}\n"+lookup("~b")+"\n{}\n"+lookup("~a")+"\n", "responses.#.status", "[400,200]")
}

// indirectNames reach a stale copy through a data stream, an alias or date math.
func (c clusters) indirectNames(t *testing.T) {
	today := time.Now().UTC().Format("2006")
	s := c.scene(t, "routes: [{index: '~stream,~x1,~y-"+today+"', cluster: new}]")
	at := s.proxy.Endpoint
	s.forget("/_data_stream/~stream", "/_index_template/~stream")
	for n, node := range []harness.Endpoint{c.old, c.new} {
		s.must(node, "PUT /_index_template/~stream", `{"index_patterns":["~stream"],"data_stream":{}}`)
		s.must(node, "POST /~stream/_doc?refresh", fmt.Sprintf(`{"@timestamp":1,"n":%d}`, n))
		s.load(node, "~x1", fmt.Sprintf(`{"n":%d}`, n))
		s.must(node, "PUT /~x1/_alias/~view", "")
	}
	s.load(c.old, "~spare") // so that the old cluster has a share of ~s*
	for _, expression := range []string{"~s*", ".ds-~stream-*", "~v*", "~x*"} {
		s.expect(at, "GET /"+expression+"/_search", "", "hits.hits.#._source.n", "[1]")
	}
	s.rows("source=~s* | fields n", "[[1]]")
	s.expect(at, "GET /_data_stream/~*", "", "data_streams.#.name", `["~stream"]`)

	s.expect(at, "GET /_resolve/index/~*", "", "[indices.#.name,aliases.#.name,data_streams.#.name]",
		`[["~x1","~spare"],["~view"],["~stream"]]`)

	s.load(c.old, "~x2", `{"n":2}`)
	s.must(at, "PUT /~x2/_alias/~view", "")
	s.refused("GET /~view/_count", "", "stands for indices of the clusters")
	s.expect(at, "GET /~v*/_search?sort=n", "", "hits.hits.#._source.n", "[1,2]")

	s.must(at, "PUT /"+url.PathEscape("<~y-{now{yyyy}}>")+"/_doc/1", "{}")
	s.must(at, "POST /_bulk", `{"index":{"_index":"<~y-{now-1y{yyyy}}>"}}`+"\n{}\n")
	s.expect(c.new, "GET /~y-*", "", "@keys", `["~y-`+today+`"]`)
	s.expect(c.old, "GET /~y-*", "", "@keys.#", "1")
}

// newAliases are made on the clusters themselves, and used at once.
func (c clusters) newAliases(t *testing.T) {
	s, _ := c.staleCopy(t)
	at := s.proxy.Endpoint
	made := 0
	alias := func(on ...harness.Endpoint) string {
		made++
		name := fmt.Sprintf("~view%d-", made)
		for _, node := range on {
			s.must(node, "PUT /~b/_alias/"+name, "")
		}
		return name
	}
	for _, suffix := range []string{"", "*"} {
		s.expect(at, "POST /"+alias(c.old, c.new)+suffix+"/_search", `{"sort":"n"}`, "hits.hits.#._source.n", "[2]")
		s.expect(at, "POST /_msearch", `{"index":"`+alias(c.old, c.new)+suffix+"\"}\n{}\n", "responses.#.hits.hits.#._source.n", "[[2]]")
		s.expect(at, "POST /"+alias(c.old, c.new)+suffix+"/_update_by_query?refresh", "", "updated", "1")
		s.rows("source=`"+alias(c.old, c.new)+suffix+"` | fields n", "[[2]]")
	}
	s.refused("GET /"+alias(c.old)+"/_count", "", "has no such alias")
	s.expect(c.old, "GET /~b/_doc/1", "", "_version", "1")
}

func (c clusters) reroutingPipelines(t *testing.T) {
	s := c.scene(t, movedB)
	at := s.proxy.Endpoint
	s.forget("/_ingest/pipeline/~to", "/_ingest/pipeline/~outer")
	s.must(at, "PUT /_ingest/pipeline/~to", `{"processors":[{"drop":{"if":"ctx.to == null"}},{"set":{"field":"_index","value":"{{to}}"}}]}`)
	s.must(at, "PUT /_ingest/pipeline/~outer", `{"processors":[{"pipeline":{"name":"~to"}}]}`)
	s.expect(at, "PUT /~a/_doc/1?pipeline=~to&refresh", `{"to":"~b"}`, "_index", `"~b"`)
	s.expect(at, "POST /_bulk?refresh", `{"index":{"_index":"~b","_id":"0","pipeline":"~outer"}}
{}
{"index":{"_index":"~b","_id":"2","pipeline":"~outer"}}
{"to":"~a"}
{"index":{"_index":"~a","_id":"3","pipeline":"~outer"}}
{"to":"~b"}
{"delete":{"_index":"~b","_id":"3"}}
`, "items.#.*.result", `["noop","created","created","deleted"]`)
	s.expect(c.old, "GET /~*/_search", "", "hits.hits.#.[_index,_id]", `[["~a","2"]]`)
	s.expect(c.new, "GET /~*/_search", "", "hits.hits.#.[_index,_id]", `[["~b","1"]]`)
	s.refused("POST /_reindex", `{"source":{"index":"~a"},"dest":{"index":"~c","pipeline":"~outer"}}`, "may set _index")

	for _, index := range [][2]string{{"~a", "~b"}, {"~b", "~a"}} {
		s.must(at, "PUT /"+index[0]+"/_settings", `{"default_pipeline":"~to"}`)
		document := `{"to":"` + index[1] + `"}`
		s.refused("PUT /"+index[0]+"/_doc/4", document, "not stored where it can be read")
		s.expect(at, "POST /"+index[0]+"/_bulk", "{\"index\":{}}\n"+document+"\n", "[errors,items.#.*.status]", "[true,[409]]")
		s.must(at, "PUT /"+index[0]+"/_settings", `{"default_pipeline":null}`)
	}
}

// afterASwitch uses a real move, for what goes by its record.
func (c clusters) afterASwitch(t *testing.T) {
	s := c.scene(t, "")
	at := s.proxy.Endpoint
	s.forget("/_ingest/pipeline/~before", "/_ingest/pipeline/~after")
	dated := "<~log-{now/s{yyyy.MM.dd.HH.mm.ss}}-000001>"
	first := s.must(c.old, "PUT /"+url.PathEscape(dated), `{"aliases":{"~log":{"is_write_index":true}}}`).Get("index").Str
	s.startMove()
	const pipeline = `{"processors":[{"set":{"field":"n","value":1}}]}`
	s.must(at, "PUT /_ingest/pipeline/~before", pipeline)
	s.must(c.new, "GET /_ingest/pipeline/~before", "")
	s.must(at, "POST /_pplproxy/moves/~m/switch", "")
	s.must(at, "PUT /_ingest/pipeline/~after", pipeline)
	s.expect(at, "POST /~log/_bulk/stream?pipeline=~after&filter_path=errors,items.*.status", "{\"index\":{\"_id\":\"1\"}}\n{}\n",
		"@this", `{"errors":false,"items":[{"index":{"status":201}}]}`)
	s.expect(c.new, "GET /~log/_doc/1", "", "_source.n", "1")

	s.must(c.new, "PUT /"+first+"/_alias/w~", "")
	s.expect(at, "PUT /w~/_doc/2", "{}", "_index", `"`+strings.Replace(first, s.prefix, "~", 1)+`"`)

	next := s.must(at, "POST /~log/_rollover", "").Get("new_index").Str
	if !strings.HasSuffix(next, "-000002") || next <= strings.TrimSuffix(first, "1")+"2" {
		t.Errorf("after %s comes %s", first, next)
	}
}

// mixedBulks have items for a moving index and for another, so that a switch holds some of each bulk and not the rest.
func (c clusters) mixedBulks(t *testing.T) {
	s := c.scene(t, "")
	at := s.proxy.Endpoint
	s.load(c.old, "~a")
	s.load(c.old, "x~")
	s.forget("/x~")
	s.startMove()
	const increment = `{"update":{"_index":"%s","_id":"%d"}}` + "\n" + `{"script":"ctx._source.n++","upsert":{"n":1}}` + "\n"
	var writers sync.WaitGroup
	var isOver atomic.Bool
	rounds := make([]int, 3)
	for id := range rounds {
		body := s.expand(strings.Repeat(fmt.Sprintf(increment+increment, "~a", id, "x~", id), 2))
		writers.Go(func() {
			for ; !isOver.Load(); rounds[id]++ {
				n := 2*rounds[id] + 1
				want := s.expand(fmt.Sprintf(`[false,["~a","x~","~a","x~"],[%d,%[1]d,%d,%[2]d]]`, n, n+1))
				reply, err := at.Try(http.MethodPost, "/_bulk?_source=true", body)
				if got := reply.Get("[errors,items.#.update._index,items.#.update.get._source.n]").Raw; err != nil || got != want {
					t.Errorf("got %v and %s, want %s", err, reply.Body, want)
					return
				}
			}
		})
	}
	for _, action := range []string{"switch", "revert"} {
		if reply := at.Do(t, http.MethodPost, s.expand("/_pplproxy/moves/~m/"+action), nil); reply.Status != http.StatusOK {
			t.Errorf("%s: %s", action, reply.Body)
		}
	}
	isOver.Store(true)
	writers.Wait()
	for id, count := range rounds {
		s.expect(at, fmt.Sprint("GET /~a/_doc/", id), "", "_source.n", fmt.Sprint(2*count))
	}
}
