package migration

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

func (c clusters) across(t *testing.T) {
	s := c.scene(t, "routes: [{index: ~logs-2, cluster: new}]")
	s.load(c.old, "~logs-1", `{"k":"a","n":1}`, `{"k":"b","n":2}`, `{"k":["a","c"]}`)
	s.load(c.old, "~logs-2", `{"k":"stale","n":100}`)
	s.load(c.new, "~logs-1", `{"k":"early","n":1000}`)
	s.load(c.new, "~logs-2", `{"k":"a","n":4,"only":true}`, `{"n":8}`)
	c.old.Must(t, http.MethodPut, s.expand("/~logs-1,~logs-2/_alias/~logs-all"), nil)

	const grouped = " | where isnull(n) or n < 500 | eval m = n * 2 | stats count(), sum(n), avg(n), max(m) by k"
	const groups = `[[1,8,8.0,16,null],[3,5,2.5,8,"a"],[1,2,2.0,4,"b"],[1,0,null,null,"c"]]`
	for _, source := range []string{"upstream:~logs-1,new:~logs-*", "~logs-*", "~logs-1,~logs-2", "~logs-*,~logs-2"} {
		s.rows("source="+source+grouped, groups)
	}
	s.rows("source=~logs-* | where n > 50 | stats count(), sum(n), avg(n)", `[[0,null,null]]`)
	s.rows("source=~logs-* | stats dc(k)", `[[3]]`)
	s.rows("source=~logs-* | stats count() by only", `[[4,null],[1,true]]`)
	s.rows("source=~logs-*,-~logs-1 | stats sum(n)", `[[12]]`)
	s.rows("source=upstream:~logs-*,new:~none* | stats sum(n)", `[[103]]`)
	s.rows("source=~logs-1 | where n = 1 | join left=l right=r on l.k = r.k new:~logs-2 | fields l.n, r.n", `[[1,4]]`)

	reads := s.proxy.Explain(t, s.expand("source=~logs-* | where n > 1 | stats avg(n) by k")).Get("pplproxy.reads").Array()
	for _, read := range reads {
		if requests := read.Get("requests").Raw; !strings.Contains(requests, `"range"`) || !strings.Contains(requests, `"aggs"`) {
			t.Errorf("not pushed: %s", read)
		}
	}
	if len(reads) != 2 {
		t.Errorf("reads: %v", reads)
	}
	for source, want := range map[string]string{"new:~none,~logs-1": "no such index", "new:~none*": "no such index", "elsewhere:~logs-1": "elsewhere"} {
		if reply := s.proxy.PPL(t, s.expand("source="+source)); reply.Status != http.StatusNotFound || !strings.Contains(reply.Body, want) {
			t.Errorf("%s: %s", source, reply.Body)
		}
	}
}

// both also shows that a change of routes is never answered from the cache.
func (c clusters) both(t *testing.T) {
	s := c.scene(t, "routes: [{index: '~*', both: [new, upstream]}]")
	s.load(c.old, "~a", `{"k":"old","v":2}`, `{"k":"old","v":1}`, `{"k":"old","v":1}`, `{"k":"old"}`, `{"k":"old"}`)
	s.load(c.new, "~a", `{"k":"new","v":1}`, `{"k":"new","v":2}`, `{"k":"new","v":1}`, `{"k":"new","v":0}`)
	s.load(c.old, "~b", `{"k":"old"}`)
	s.rows("source=~a,~b | stats count() by k", `[[4,"new"],[2,"old"]]`)
	s.rows("source=~* | where match(k, 'old') | stats count()", `[[2]]`)
	s.rows("source=~b | fields k", `[["old"]]`)
	s.expect(s.proxy.Endpoint, "POST /_plugins/_ppl", `{"query":"source=~a,~none"}`, "status", "404")
	s.expect(s.proxy.Endpoint, "GET /~a/_count", "", "count", "4")
	for _, step := range [][2]string{
		{"both: [new, upstream], winner: first_row", `[["5"]]`},
		{"both: [upstream, new]", `[["1"],["2"],["3"],["4"],["5"]]`},
		{"both: [upstream, new], winner: version, version_column: v", `[["1"],["5"]]`},
		{"both: [new, upstream], winner: version, version_column: v", `[["1"],["3"],["5"]]`},
		{"cluster: new", `[]`},
	} {
		rewrite(t, s.proxy, s.expand("routes: [{index: ~a, "+step[0]+"}]"), "routes reloaded")
		s.rows("source=~a | where k = 'old' | fields _id | sort _id", step[1])
	}
}

func (c clusters) unreachable(t *testing.T) {
	s := c.scene(t, "routes: [{index: ~b, cluster: gone}, {index: ~c, both: [upstream, gone]}]", "--cluster", "gone=http://"+harness.FreeAddress(t))
	s.load(c.old, "~a", `{"n":1}`)
	s.load(c.old, "~c", `{"n":1}`)
	for _, source := range []string{"~a,gone:~a", "~*", "~c"} {
		s.expect(s.proxy.Endpoint, "POST /_plugins/_ppl", `{"query":"source=`+source+`"}`, "status", "502")
	}
	s.expect(s.proxy.Endpoint, "POST /_bulk", "{\"delete\":{\"_index\":\"~b\",\"_id\":\"1\"}}\n{\"index\":{\"_index\":\"~a\"}}\n{}\n",
		"[errors,items.#.*.status]", "[true,[502,201]]")
	s.expect(s.proxy.Endpoint, "GET /_pplproxy/routes", "", "clusters.#.[name,flavour]", `[["upstream","opensearch"],["gone"],["new","opensearch"]]`)
}

func (c clusters) credentials(t *testing.T) {
	var mu sync.Mutex
	seen := map[string][]string{}
	watched := func(name string) string {
		target, _ := url.Parse(c.new.URL)
		server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			mu.Lock()
			defer mu.Unlock()
			r.SetURL(target)
			user, _, _ := r.In.BasicAuth()
			if path := r.In.URL.Path; path != "/" && path != "/_cat/aliases" && !strings.HasPrefix(path, "/.pplproxy-moves/") { // the proxy's own reads
				seen[name] = append(seen[name], user+r.In.Header.Get("Cookie"))
			}
		}})
		t.Cleanup(server.Close)
		return server.URL
	}
	s := c.scene(t, `
clusters:
  plain: {url: "`+watched("plain")+`", username: robot, password: x}
  trusted: {url: "`+watched("trusted")+`", credentials: caller}
  shared: {url: "`+watched("shared")+`", credentials: service, username: robot, password: x}
routes: [{index: ~plain, cluster: plain}, {index: ~trusted, cluster: trusted}, {index: ~shared, cluster: shared}]`)
	ann := s.proxy.With("Authorization", "Basic YW5uOng=").With("Cookie", "+cookie")
	for name, want := range map[string]string{"plain": "", "trusted": "ann+cookie", "shared": "robot"} {
		s.load(c.new, "~"+name, `{"n":1}`)
		s.expect(ann, "POST /_plugins/_ppl", `{"query":"source=~`+name+` | fields n"}`, "datarows|@ugly", "[[1]]")
		s.expect(ann, "GET /~"+name+"/_count", "", "count", "1")
		s.expect(ann, "POST /~"+name+"/_mget", `{"ids":["1"]}`, "docs.#.found", "[true]")
		mu.Lock()
		if got := slices.Compact(slices.Clone(seen[name])); !slices.Equal(got, []string{want}) {
			t.Errorf("%s saw %q, want only %q", name, got, want)
		}
		mu.Unlock()
	}
}
