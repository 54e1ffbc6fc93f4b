package secondary

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// TestRefusalsOfTheCaller injects the 403s that a secured cluster gives a mere reader
// of the source, and someone who may read nothing.
func TestRefusalsOfTheCaller(t *testing.T) {
	f := withIndex(t, 40)
	f.define("unseen", "", "secret")
	f.proxy.Kill()
	node, _ := url.Parse(f.node.URL)
	forward := httputil.NewSingleHostReverseProxy(node)
	guard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		privileged := strings.Contains(r.URL.Path, f.stores) || strings.Contains(r.URL.Path, "_stats")
		if user := r.Header.Get("Cookie"); user == "stranger" || (user == "reader" && privileged) {
			http.Error(w, `{"error": {"type": "security_exception"}}`, http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer guard.Close()
	f.proxy = harness.StartProxy(t, guard.URL, "indexes: {prefix: "+f.stores+"}")
	defer f.proxy.Kill()
	reader, stranger := f.proxy.With("Cookie", "reader"), f.proxy.With("Cookie", "stranger")

	if listed := reader.Must(t, http.MethodGet, routes, nil); listed.Get("indexes.#.name").Raw != `["v"]` || strings.Contains(listed.Body, "lag") {
		t.Errorf("a reader must see only the path that they can read, and no count: %s", listed.Body)
	}
	if listed := stranger.Must(t, http.MethodGet, routes, nil); listed.Get("indexes.#").Int() != 0 {
		t.Errorf("a stranger is shown %s", listed.Body)
	}
	for _, method := range []string{http.MethodPut, http.MethodDelete} {
		if reply := reader.Do(t, method, routes+"v", `{"source": "`+f.index+`", "path": "w"}`); reply.Status != http.StatusForbidden {
			t.Errorf("%s by a reader: %d %s", method, reply.Status, reply.Body)
		}
	}
	f.proxy.Endpoint = reader
	f.expect("where v = 7", "[7]")
	if !f.usesIndex("where v = 7") {
		t.Error("a reader's query must use entries that only the service may read")
	}
}
