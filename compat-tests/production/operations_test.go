package production

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, "page_size: 16\nlimits.spill_after: 1")
	harness.Eventually(t, "a hit", func() bool { return r.ask(proxy.Endpoint, scan).Header.Get("Cache-Status") == "pplproxy; hit" })
	r.ask(proxy.Endpoint, "source=~ | stats count() by key", "strategy=composite")
	r.ask(proxy.Endpoint, "source=~ | nonsense")
	proxy.Do(t, http.MethodGet, "/"+r.index+"/_doc/none", nil)
	for _, series := range []string{
		`query_duration_seconds_count{status="200"}`, `query_duration_seconds_count{status="400"}`,
		`passthrough_duration_seconds_count{status="404"}`, `strategy_total{strategy="scan"}`, `strategy_total{strategy="composite"}`,
		`cache_total{result="hit"}`, `cache_total{result="miss"}`, "cluster_reply_bytes_total", "spilled_bytes_total", "memory_budget_bytes",
	} {
		harness.Eventually(t, series, func() bool { return metric(t, proxy, "pplproxy_"+series) > 0 })
	}
}

func TestLogs(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	upstream := strings.Replace(r.URL, "://", "://robot:hush-1@", 1)
	proxy := harness.StartProxy(t, upstream, "log: {format: json, level: debug, slow_query: 1ns}")
	caller := proxy.With("Authorization", "Bearer hush-2").With("Cookie", "id=hush-3").With("X-Opaque-Id", `panel "7"`)
	const query = "source=~\n| stats count()"
	wantRows(t, r.ask(caller, query, "token=hush-4"), counted)
	r.CloseClientConnections()
	r.Close()
	if reply := r.ask(caller, count); reply.Status != http.StatusBadGateway || strings.Contains(reply.Body, "hush") {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}
	harness.Eventually(t, "the failure is logged", func() bool { return strings.Contains(proxy.Log(t), `"msg":"query failed"`) })
	var slow gjson.Result
	for line := range strings.Lines(proxy.Log(t)) {
		if !gjson.Valid(line) || strings.Contains(line, "hush") {
			t.Errorf("logged: %s", line)
		} else if gjson.Get(line, "msg").Str == "slow query" {
			slow = gjson.Parse(line)
		}
	}
	if slow.Get("query").Str != strings.ReplaceAll(query, "~", r.index) || slow.Get("opaque_id").Str != `panel "7"` || slow.Get("cluster_bytes").Int() == 0 {
		t.Errorf("the slow query is logged as %s", slow.Raw)
	}
}

func TestTraces(t *testing.T) {
	t.Parallel()
	const trace, callerSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	batches := make(chan []byte, 100)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if request.URL.Path == "/v1/traces" && request.Header.Get("X-Key") == "k" {
			batches <- body
		}
	}))
	defer collector.Close()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped+"traces: {headers: X-Key=k, endpoint: '"+collector.URL+"'}")
	wantRows(t, r.ask(proxy.With("Traceparent", "00-"+trace+"-"+callerSpan+"-01"), scan), scanned)
	if err := proxy.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-proxy.Exited
	parents := map[string]string{}
	for len(batches) > 0 {
		for _, span := range gjson.GetBytes(<-batches, "resourceSpans.0.scopeSpans.0.spans").Array() {
			id := func(name string) string { return strings.ToLower(span.Get(name).Str) } // OTLP takes either case
			parents[id("traceId")+"-"+id("spanId")] = id("parentSpanId")
		}
	}
	for _, c := range r.seen() {
		sent := strings.TrimSuffix(strings.TrimPrefix(c.Header.Get("Traceparent"), "00-"), "-01")
		if parents[trace+"-"+parents[sent]] != callerSpan {
			t.Errorf("%s is span %q, which is no grandchild of the caller's in %v", c.URL.Path, sent, parents)
		}
	}
}

func TestVersion(t *testing.T) {
	out, err := exec.Command(harness.Binary(t), "--version").Output()
	if err != nil || !regexp.MustCompile(`^pplproxy version \d+\.\d+\.\d+(\+[0-9a-f]{7}(\.dirty)?)?\n$`).Match(out) {
		t.Errorf("got %q, %v", out, err)
	}
}
