// Package scripts holds generated Painless equal to the coordinator, on a real node.
package scripts

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pplproxy/compat-tests/harness"
)

// TestPainless has a node of its own: it compiles more scripts than a node allows by
// default, and changes cluster settings.
func TestPainless(t *testing.T) {
	node := harness.StartNode(t, harness.NodeOptions{Settings: []string{
		"script.context.aggs.max_compilations_rate=1000/1m", "script.context.score.max_compilations_rate=1000/1m",
	}})
	node.Load(t, "scalars", 2, scalarsMapping, scalarDocuments())
	node.Load(t, "json", 2, jsonMapping, jsonDocuments())
	r := newRig(t, node.Endpoint)
	t.Run("functions", r.testFunctions)
	t.Run("scanner", r.testScanner)
	t.Run("prefilter", r.testPrefilter)
	t.Run("sparse", r.testSparse)
	t.Run("analysers", r.testAnalysers)
	t.Run("one pass", func(t *testing.T) { testOnePass(t, node.Endpoint) })
	t.Run("inexact", r.testInexact)
	t.Run("export", r.testExport)
	t.Run("limits", r.testLimits)
	t.Run("forbidden", r.testForbidden)
}

// rig is a proxy whose searches are watched, since a failed script changes no answer.
type rig struct {
	node, proxy harness.Endpoint
	relay       string
	// forbids makes the relay answer as a node with script.allowed_types: none does.
	forbids atomic.Bool

	mu   sync.Mutex
	seen traffic
}

// traffic is the bodies of the searches with a script, and the errors among their replies.
type traffic struct{ scripted, failures []string }

func (seen traffic) has(text string) bool {
	return slices.ContainsFunc(seen.scripted, func(body string) bool { return strings.Contains(body, text) })
}

const refusal = `{"error":{"root_cause":[{"type":"illegal_argument_exception","reason":"cannot execute [inline] scripts"}],` +
	`"type":"search_phase_execution_exception","reason":"all shards failed"},"status":400}`

func newRig(t *testing.T, node harness.Endpoint) *rig {
	target, err := url.Parse(node.URL)
	if err != nil {
		t.Fatal(err)
	}
	r, forward := &rig{node: node}, httputil.NewSingleHostReverseProxy(target)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(`"script"`)) {
			forward.ServeHTTP(w, request)
			return
		}
		reply := httptest.NewRecorder()
		if r.forbids.Load() {
			http.Error(reply, refusal, http.StatusBadRequest)
		} else {
			forward.ServeHTTP(reply, request)
		}
		r.record(string(body), reply)
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}))
	t.Cleanup(relay.Close)
	r.relay = relay.URL
	r.proxy = r.startProxy(t, "")
	return r
}

func (r *rig) startProxy(t *testing.T, config string) harness.Endpoint {
	config += "limits: {compilations: 0}\n"                  // each case is a script of another shape
	return harness.StartProxy(t, r.relay, config).Uncached() // a repeated query must reach the relay
}

func (r *rig) record(body string, reply *httptest.ResponseRecorder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen.scripted = append(r.seen.scripted, body)
	if reply.Code != http.StatusOK && reply.Body.Len() > 0 {
		r.seen.failures = append(r.seen.failures, reply.Body.String())
	}
}

func (r *rig) takeTraffic() traffic {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.seen
	r.seen = traffic{}
	return seen
}

// same checks that a query gives one answer with pushdown on and off.
func (r *rig) same(t *testing.T, query string) (harness.Reply, traffic) {
	t.Helper()
	want := r.proxy.PPL(t, query, "pushdown=false")
	if want.Status != http.StatusOK {
		t.Fatalf("%s: %s", query, want.Body)
	}
	r.takeTraffic()
	got := r.proxy.PPL(t, query)
	wanted, pushed := linesOf(want), linesOf(got)
	for i := range min(len(wanted), len(pushed)) {
		if wanted[i] != pushed[i] {
			t.Errorf("%s: the coordinator has %.300s where pushdown has %.300s", query, wanted[i], pushed[i])
			break
		}
	}
	return want, r.takeTraffic()
}

func linesOf(reply harness.Reply) []string {
	lines := []string{reply.Get("error").Raw, reply.Get("schema").Raw}
	for _, row := range reply.Get("datarows").ForEach {
		lines = append(lines, row.Raw)
	}
	return append(lines, "no more rows")
}

// onDataNodes is same for a query whose answer must come from a script that calls use.
func (r *rig) onDataNodes(t *testing.T, query, use string) (harness.Reply, traffic) {
	t.Helper()
	reply, seen := r.same(t, query)
	if len(seen.failures) > 0 {
		failure := harness.Reply{Body: seen.failures[0]}
		t.Errorf("%s: its script failed: %.1500s", query, failure.Get(`error.failed_shards.0.reason.[script_stack,reason,caused_by.reason,caused_by.caused_by.reason]`).Raw)
	} else if !seen.has(use) {
		t.Errorf("%s: no script has %q: %.1000s", query, use, r.proxy.Explain(t, query).Get("pplproxy.not_pushed").Raw)
	}
	return reply, seen
}

// What scripts are used for, by a mark in their requests.
const (
	asFilter   = "min_score"
	asGroupKey = "return groupKeys("
	asDedupKey = "return singleKey("
	asSortKey  = "return sortKey("
)
