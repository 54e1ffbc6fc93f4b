// Package cache tests that the result cache is never stale and never shared.
package cache

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

// front stands before the node. It enforces rights, and records searches.
type front struct {
	mu       sync.Mutex
	revoked  string
	searches []string
	requests int
	// hold, if set, is called before each search that is not a probe.
	hold func(*http.Request)
	// intercept, if set, sees each request first, and reports whether it has answered it.
	intercept func(http.ResponseWriter, *http.Request) bool
}

// pluginRights is all that the official plugin asks for.
var pluginRights = regexp.MustCompile(`/_(search(/scroll.*)?|mapping|settings)$`)

func (f *front) wrap(node http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		caller, params := r.Header.Get("Authorization"), r.URL.Query()
		isQuery := strings.HasSuffix(r.URL.Path, "/_search") && !params.Has("pre_filter_shard_size") && !bytes.Contains(body, []byte(`"terminate_after"`)) && !bytes.Contains(body, []byte(`"indices"`))
		f.mu.Lock()
		if caller != "" {
			f.requests++
		}
		if isQuery {
			f.searches = append(f.searches, r.URL.Path)
		}
		revoked, hold, intercept := f.revoked, f.hold, f.intercept
		f.mu.Unlock()
		if intercept != nil && intercept(w, r) {
			return
		}
		if (caller == "plain" && !pluginRights.MatchString(r.URL.Path) && !strings.HasPrefix(r.URL.Path, "/_plugins")) ||
			(caller == revoked && strings.HasSuffix(r.URL.Path, "/_search")) {
			http.Error(w, `{"error": {"type": "security_exception", "reason": "no permissions"}, "status": 403}`, http.StatusForbidden)
			return
		}
		if isQuery && hold != nil {
			hold(r)
		}
		r.Header.Del("Authorization")
		node.ServeHTTP(w, r)
	})
}

func (f *front) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// takeSearches returns the paths searched since the last call, probes aside.
func (f *front) takeSearches() (paths []string) {
	f.set(func() { paths, f.searches = f.searches, nil })
	return paths
}

type fixture struct {
	*testing.T
	*front
	node, proxy harness.Endpoint
	prefix      string
}

// setUp gives a proxy whose caller is "admin", or "plain" with only the plugin's rights.
func setUp(t *testing.T, caller, config string) *fixture {
	f := &fixture{T: t, front: &front{revoked: "nobody"}, node: harness.Node(t)}
	f.prefix = f.node.Prefix(t)
	address, _ := url.Parse(f.node.URL)
	server := httptest.NewServer(f.wrap(httputil.NewSingleHostReverseProxy(address)))
	t.Cleanup(server.Close)
	config += "\nsettings_index: " + f.prefix + "settings"
	f.proxy = harness.StartProxy(t, server.URL, config).With("Authorization", caller)
	return f
}

// direct sends a request past the proxy. ~ stands for the prefix of index names.
func (f *fixture) direct(method, path, body string) {
	f.Helper()
	f.node.Must(f, method, f.named(path), f.named(body))
}

func (f *fixture) named(text string) string { return strings.ReplaceAll(text, "~", f.prefix) }

// create makes an index that refreshes only when told, with a replica where there is a node for one.
func (f *fixture) create(index string, documents ...string) {
	f.Helper()
	f.direct(http.MethodPut, "/~"+index+"?wait_for_active_shards=1", `{"settings": {"number_of_shards": 2, "auto_expand_replicas": "0-1", "refresh_interval": -1,
		"translog.durability": "async"}, "mappings": {"properties": {"ts": {"type": "date"}, "k": {"type": "keyword"}, "n": {"type": "long"}, "line": {"type": "text"}}}}`)
	f.direct(http.MethodGet, "/_cluster/health/~"+index+"?wait_for_status=green&wait_for_no_initializing_shards=true", "")
	var bulk strings.Builder
	for id, document := range documents {
		fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"}}\n%s\n", id, document)
	}
	if len(documents) > 0 {
		f.direct(http.MethodPost, "/~"+index+"/_bulk?refresh=true", bulk.String())
	}
}

func answerOf(reply harness.Reply) string {
	return fmt.Sprint(reply.Status, reply.Get("[schema,datarows,warnings]|@ugly").Raw)
}

// ask returns the Cache-Status of a query, after checking its answer against an uncached run.
func (f *fixture) ask(query string, params ...string) string {
	f.Helper()
	cached := f.proxy.PPL(f, f.named(query), params...)
	searches := f.takeSearches()
	uncached := f.proxy.With("Cache-Control", "no-cache").PPL(f, f.named(query))
	f.set(func() { f.searches = searches })
	status := strings.TrimPrefix(cached.Header.Get("Cache-Status"), "pplproxy; ")
	if cached.Status != http.StatusOK || answerOf(cached) != answerOf(uncached) {
		f.Fatalf("%s (%s)\n  cached: %s\nuncached: %s", query, status, cached.Body, uncached.Body)
	}
	return status
}

func (f *fixture) expect(query, status string) {
	f.Helper()
	if got := withoutReasons(f.ask(query)); got != status {
		f.Errorf("%s: Cache-Status is %q, want %q", query, got, status)
	}
}

func withoutReasons(status string) string {
	status, _, _ = strings.Cut(status, `; detail="`)
	return status
}

func forEachCaller(t *testing.T, test func(*fixture)) {
	for _, caller := range []string{"admin", "plain"} {
		t.Run(caller, func(t *testing.T) {
			t.Parallel()
			test(setUp(t, caller, ""))
		})
	}
}
