// Package endpoint tests what callers see on the wire: the PPL routes, the routes
// that tools need beside them, passthrough and the command line.
package endpoint

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

const ppl = "/_plugins/_ppl"

const eventsMapping = `{"properties": {"id": {"type": "integer"}, "ts": {"type": "date"}, "host": {"type": "keyword"},
	"note": {"type": "text"}, "geo": {"properties": {"city": {"type": "keyword"}, "zip": {"type": "long"}}}}}`

var events = []string{
	`{"id": 1, "ts": "2024-02-01T08:10:00Z", "host": "a", "note": "=SUM(A1)", "geo": {"city": "Oslo", "zip": null}}`,
	`{"id": 2, "ts": "2024-02-01T08:20:00Z", "host": "b", "note": "say \"hi\", a|b"}`,
	`{"id": 3, "ts": "2024-02-01T09:30:00Z", "host": "a"}`,
	`{"id": 4, "ts": "2024-02-02T09:30:00Z", "host": "a", "note": "disk full"}`,
}

// fixture is an index of events, and a settings index, that are one test's own.
type fixture struct {
	node          harness.Endpoint
	prefix, index string
}

func newFixture(t *testing.T) fixture {
	f := fixture{node: harness.Node(t)}
	f.prefix = f.node.Prefix(t)
	f.index = f.prefix + "events"
	f.node.Load(t, f.index, 1, eventsMapping, events)
	return f
}

func (f fixture) proxy(t *testing.T, upstream, config string) harness.Endpoint {
	t.Setenv("PPLPROXY_SETTINGS_INDEX", f.prefix+"settings")
	return harness.StartProxy(t, upstream, config).Endpoint
}

// query reads the events.
func (f fixture) query(rest string) string { return "source=" + f.index + " " + rest }

// interpose returns the URL of a server before the node. fault sees each request, and
// reports whether it has answered it.
func (f fixture) interpose(t *testing.T, fault func(http.ResponseWriter, *http.Request) bool) string {
	target, err := url.Parse(f.node.URL)
	check(t, err)
	node := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !fault(w, r) {
			node.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func isSearch(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "search") }

func answer(w http.ResponseWriter, status int, body string) bool {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
	return true
}

func forbid(w http.ResponseWriter) bool {
	return answer(w, http.StatusForbidden, `{"error": {"type": "security_exception", "reason": "no permissions"}, "status": 403}`)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: %q is not in %s", what, want, got)
	}
}

func refused(t *testing.T, reply harness.Reply, status int, mention string) {
	t.Helper()
	if reply.Status != status || int(reply.Get("status").Int()) != status || !strings.Contains(reply.Get("error.details").Str, mention) {
		t.Errorf("want a %d that mentions %q, got %d %s", status, mention, reply.Status, reply.Body)
	}
}

func zipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, text)
	check(t, err)
	check(t, w.Close())
	return out.String()
}

func unzipped(t *testing.T, data string) string {
	t.Helper()
	r, err := gzip.NewReader(strings.NewReader(data))
	check(t, err)
	text, err := io.ReadAll(r)
	check(t, err)
	return string(text)
}
