// Package production tests access, limits, faults and operations, with a relay
// between the proxy and a real node.
package production

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

const (
	documents = 48
	// cramped makes every query page and spill, and always ask the cluster.
	cramped = "page_size: 16\nlimits.spill_after: 1\ncache.enabled: false\n"
	count   = "source=~ | stats count()"
	counted = "[[48]]"
	scan    = "source=~ | streamstats count() as seen | sort - n | stats sum(n), max(seen)"
	scanned = "[[1128,48]]"
)

// call is one request on its way through the relay.
type call struct {
	*http.Request
	body string
	w    http.ResponseWriter
	*relay
}

// relay stands between a proxy and the node.
type relay struct {
	*httptest.Server
	node  harness.Endpoint
	index string

	mu sync.Mutex
	// fault reports whether it has answered.
	fault   func(*call) bool
	calls   []*call
	handles []string // the bodies of searches in each point in time that the proxy knows of
}

func newRelay(t *testing.T) *relay {
	r := unstartedRelay(t)
	r.Start()
	return r
}

func unstartedRelay(t *testing.T) *relay {
	r := &relay{node: harness.Node(t)}
	r.index = r.node.Prefix(t) + "events"
	r.load(t)
	r.Server = httptest.NewUnstartedServer(r)
	t.Cleanup(func() {
		r.CloseClientConnections()
		r.Close()
	})
	return r
}

func (r *relay) load(t *testing.T) {
	var lines []string
	for n := range documents {
		lines = append(lines, fmt.Sprintf(`{"n": %d, "key": "k%02d"}`, n, n%20))
	}
	r.node.Load(t, r.index, 2, `{"properties": {"n": {"type": "long"}, "key": {"type": "keyword"}}}`, lines)
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	c := &call{Request: request, body: string(body), w: w, relay: r}
	r.mu.Lock()
	fault := r.fault
	if path := request.URL.Path; path == "/" || path == "/_cluster/settings" || strings.HasPrefix(path, "/.pplproxy") { // in the background
		fault = nil
	} else {
		r.calls = append(r.calls, c)
	}
	r.mu.Unlock()
	if fault != nil && fault(c) {
		return
	}
	reply := c.forward()
	if id := reply.Get("pit_id").Raw; c.opensHandle() && id != "" {
		r.mu.Lock()
		r.handles = append(r.handles, `{"size": 0, "pit": {"id": `+id+`}}`)
		r.mu.Unlock()
	}
	c.answer(reply)
}

// inject sets the fault, and forgets the calls so far.
func (r *relay) inject(fault func(*call) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault, r.calls = fault, nil
}

func (r *relay) seen() []*call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls
}

func (c *call) isSearch() bool     { return strings.HasSuffix(c.URL.Path, "/_search") }
func (c *call) snapshotID() string { return gjson.Get(c.body, "pit.id").Raw }

func (c *call) opensHandle() bool {
	return c.Method == http.MethodPost && strings.HasSuffix(c.URL.Path, "/point_in_time")
}

func (c *call) forward() harness.Reply {
	reply, err := c.node.Try(c.Method, c.URL.RequestURI(), c.body)
	if err != nil {
		panic(err)
	}
	return reply
}

// forwardUnheard is for a reply that will not arrive. A handle in it could only expire.
func (c *call) forwardUnheard() harness.Reply {
	reply := c.forward()
	if c.opensHandle() {
		c.expire(reply.Get("pit_id").Raw)
	}
	return reply
}

func (r *relay) expire(id string) {
	_, _ = r.node.Try(http.MethodDelete, "/_search/point_in_time", `{"pit_id": [`+id+`]}`)
}

func (c *call) answer(reply harness.Reply) bool {
	maps.Copy(c.w.Header(), reply.Header)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(reply.Body)))
	c.w.WriteHeader(reply.Status)
	_, _ = io.WriteString(c.w, reply.Body)
	return true
}

func (c *call) refuse(status int, kind string) bool {
	return c.answer(harness.Reply{Status: status, Body: fmt.Sprintf(`{"error": {"type": %q, "reason": "injected"}}`, kind)})
}

// hold stops the requests that match until release is called. arrived gets a value for each.
func (r *relay) hold(t *testing.T, matches func(*call) bool) (arrived chan struct{}, release func()) {
	arrived, released := make(chan struct{}, 100), make(chan struct{})
	r.inject(func(c *call) bool {
		if !matches(c) {
			return false
		}
		arrived <- struct{}{}
		select {
		case <-released:
			return false
		case <-c.Context().Done():
			return true
		}
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return arrived, release
}

func inSnapshot(c *call) bool { return c.snapshotID() != "" }

// ask sends a query in which ~ is the relay's index. It is safe off the test's goroutine.
func (r *relay) ask(proxy harness.Endpoint, query string, params ...string) harness.Reply {
	body := map[string]string{"query": strings.ReplaceAll(query, "~", r.index)}
	reply, err := proxy.Try(http.MethodPost, "/_plugins/_ppl?"+strings.Join(params, "&"), body)
	if err != nil {
		reply.Body = err.Error()
	}
	return reply
}

func (r *relay) askLater(proxy harness.Endpoint, query string) <-chan harness.Reply {
	reply := make(chan harness.Reply, 1)
	go func() { reply <- r.ask(proxy, query) }()
	return reply
}

func wantRows(t *testing.T, reply harness.Reply, rows string) {
	t.Helper()
	if reply.Get("datarows").Raw != rows {
		t.Errorf("got %d %.300s, want %s", reply.Status, reply.Body, rows)
	}
}

func wantError(t *testing.T, reply harness.Reply, status int, text string) {
	t.Helper()
	if reply.Status != status || !strings.Contains(reply.Get("error.details").Str, text) {
		t.Errorf("got %d %.400s, want %d with %q", reply.Status, reply.Body, status, text)
	}
}

// metric returns a series' value, or -1 if there is none.
func metric(t *testing.T, proxy *harness.Proxy, series string) float64 {
	t.Helper()
	n := -1.0
	_, rest, _ := strings.Cut(proxy.Must(t, http.MethodGet, "/_pplproxy/metrics", nil).Body, "\n"+series+" ")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// checkHandlesClosed asks the node about each point in time that was opened.
func (r *relay) checkHandlesClosed(t *testing.T) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.handles) == 0 {
		t.Error("no point in time was opened")
	}
	for _, search := range r.handles {
		if r.node.Do(t, http.MethodPost, "/_search", search).Status == http.StatusOK {
			t.Error("a point in time is still open")
		}
	}
}

// watchLeaks returns a check that the proxy holds no more than it does now.
func (r *relay) watchLeaks(t *testing.T, proxy *harness.Proxy) func() {
	wantRows(t, r.ask(proxy.Endpoint, count), counted)
	goroutines := metric(t, proxy, "go_goroutines")
	return func() {
		t.Helper()
		harness.Eventually(t, "all goroutines end and all memory is returned", func() bool {
			r.CloseClientConnections() // an idle one has two goroutines
			return metric(t, proxy, "go_goroutines") <= goroutines && metric(t, proxy, "pplproxy_memory_reserved_bytes") == 0
		})
		r.checkHandlesClosed(t)
		if open := metric(t, proxy, "pplproxy_spill_files"); open != 0 {
			t.Errorf("%v spill files were never closed", open)
		}
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", proxy.Process.Pid))
		for _, descriptor := range descriptors {
			if file, _ := os.Readlink(descriptor); strings.Contains(file, "pplproxy-spill") {
				t.Errorf("%s is still open", file)
			}
		}
	}
}
