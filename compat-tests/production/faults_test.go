package production

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"pplproxy/compat-tests/harness"
)

func loseReply(c *call) bool {
	c.forwardUnheard()
	panic(http.ErrAbortHandler)
}

// faults each strike one request. A query must come through those that are passing.
var faults = []struct {
	name    string
	passing bool
	strike  func(*call) bool
}{
	{"429", true, func(c *call) bool { return c.refuse(http.StatusTooManyRequests, "rejected_execution_exception") }},
	{"lost connection", true, loseReply},
	{"reply cut in transit", true, func(c *call) bool {
		reply := c.forwardUnheard()
		maps.Copy(c.w.Header(), reply.Header)
		_, _ = io.WriteString(c.w, reply.Body[:len(reply.Body)/2])
		_ = http.NewResponseController(c.w).Flush()
		panic(http.ErrAbortHandler)
	}},
	{"reply cut before it was framed", false, func(c *call) bool {
		reply := c.forwardUnheard()
		reply.Body = reply.Body[:len(reply.Body)*3/4]
		return c.answer(reply)
	}},
	{"failed shard", false, func(c *call) bool {
		return c.isSearch() && c.answer(harness.Reply{
			Status: http.StatusOK, Body: `{"timed_out":false,"_shards":{"total":2,"failed":1},"hits":{"total":{"value":0},"hits":[]}}`,
		})
	}},
	{"expired point in time", true, func(c *call) bool {
		if inSnapshot(c) {
			c.expire(c.snapshotID())
		}
		return false
	}},
}

// readings cover the ways of reading: pages in and out of order, buckets, and two passes.
var readings = []struct{ query, param, rows string }{
	{scan, "", scanned},
	{"source=~ | stats sum(n) as total by key | streamstats count() as seen | stats sum(total), max(seen)", "strategy=composite", "[[1128,20]]"},
	{"source=~ | sort - n | dedup key | stats sum(n)", "pushdown=false", "[[750]]"},
	{"source=~ | eventstats max(n) as top by key | where n = top | stats sum(n)", "", "[[750]]"},
}

func checkRightOrError(t *testing.T, reply harness.Reply, rows string) {
	t.Helper()
	if reply.Status == http.StatusOK || reply.Get("error.reason").Str == "" {
		wantRows(t, reply, rows)
	}
}

// strikeEach runs a query again and again, with the fault on its first request,
// its second, and so on to its last.
func (r *relay) strikeEach(strike func(*call) bool, run func()) {
	for target, reached := int64(1), true; reached; target++ {
		var sent atomic.Int64
		r.inject(func(c *call) bool { return sent.Add(1) == target && strike(c) })
		run()
		reached = sent.Load() > target
	}
	r.inject(nil)
}

func TestAFaultAtAnyRequest(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			r := newRelay(t)
			proxy := harness.StartProxy(t, r.URL, cramped)
			defer r.watchLeaks(t, proxy)()
			failures := 0
			for _, reading := range readings {
				r.strikeEach(fault.strike, func() {
					reply := r.ask(proxy.Endpoint, reading.query, reading.param)
					checkRightOrError(t, reply, reading.rows)
					if reply.Status != http.StatusOK {
						failures++
					}
				})
			}
			if (failures == 0) != fault.passing {
				t.Errorf("%d queries failed", failures)
			}
			if metric(t, proxy, "pplproxy_spilled_bytes_total") <= 0 {
				t.Error("nothing spilled")
			}
		})
	}
}

// A scroll moves on when it is asked, so a page that was lost cannot be asked for again.
func TestALostPageOfAScroll(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped)
	var lost atomic.Bool
	r.inject(func(c *call) bool {
		if c.opensHandle() {
			return c.refuse(http.StatusForbidden, "security_exception")
		}
		return strings.Contains(c.body, `"scroll":`) && !lost.Swap(true) && loseReply(c)
	})
	wantError(t, r.ask(proxy.Endpoint, scan), http.StatusBadGateway, "cannot be reached")
	wantRows(t, r.ask(proxy.Endpoint, scan), scanned)
	if open := r.node.Must(t, http.MethodGet, "/"+r.index+"/_stats/search", nil).Get("_all.total.search.scroll_current"); open.Raw != "0" {
		t.Errorf("%s scrolls are open", open.Raw)
	}
}

func TestACallerWhoMayOnlySearch(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped)
	r.inject(func(c *call) bool {
		return (c.opensHandle() || c.URL.Path == "/_search/scroll") && c.refuse(http.StatusForbidden, "security_exception")
	})
	for _, reading := range readings {
		reply := r.ask(proxy.Endpoint, reading.query, reading.param)
		wantRows(t, reply, reading.rows)
	}
}

func TestLastingFaults(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped)
	defer r.watchLeaks(t, proxy)()

	r.inject(func(c *call) bool {
		return inSnapshot(c) && c.refuse(http.StatusTooManyRequests, "rejected_execution_exception")
	})
	wantError(t, r.ask(proxy.Endpoint, scan), http.StatusTooManyRequests, "injected")
	r.inject(func(c *call) bool {
		return c.isSearch() && c.refuse(http.StatusServiceUnavailable, "too_many_buckets_exception")
	})
	wantError(t, r.ask(proxy.Endpoint, scan), http.StatusBadRequest, "injected")

	for _, reading := range readings {
		var deletion sync.Once
		r.inject(func(c *call) bool {
			if inSnapshot(c) {
				deletion.Do(func() { _, _ = r.node.Try(http.MethodDelete, "/"+r.index, nil) })
			}
			return false
		})
		checkRightOrError(t, r.ask(proxy.Endpoint, reading.query, reading.param), reading.rows)
		r.load(t) // which fails if the index is still there
	}
}

func TestAWriteIsSentOnce(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL+","+r.URL, "")
	busy := func(c *call) bool { return c.refuse(http.StatusTooManyRequests, "rejected_execution_exception") }
	for status, fault := range map[int]func(*call) bool{http.StatusBadGateway: loseReply, http.StatusTooManyRequests: busy} {
		for _, write := range [][3]string{
			{http.MethodPost, "/_doc", `{"n": 1}`}, {http.MethodPost, "/_bulk", "{\"index\":{}}\n{\"n\": 1}\n"},
			{http.MethodPost, "/_doc/_search", `{"n": 1}`}, {http.MethodPost, "/_update_by_query"}, {http.MethodDelete, "/_doc/1"},
		} {
			r.inject(fault)
			if reply := proxy.Do(t, write[0], "/"+r.index+write[1], write[2]); reply.Status != status || len(r.seen()) != 1 {
				t.Errorf("%v: got %d after %d requests", write, reply.Status, len(r.seen()))
			}
		}
	}
	var lost atomic.Bool
	r.inject(func(c *call) bool { return !lost.Swap(true) && loseReply(c) })
	if reply := proxy.Must(t, http.MethodPost, "/"+r.index+"/_count", `{"query": {"term": {"n": 7}}}`); reply.Get("count").Int() != 1 {
		t.Errorf("a repeated read gave %s", reply.Body)
	}
}

func TestFailOver(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	var isSick atomic.Bool
	second := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if isSick.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.ServeHTTP(w, request)
	}))
	third := httptest.NewServer(r)
	defer second.Close()
	proxy := harness.StartProxy(t, strings.Join([]string{r.URL, second.URL, third.URL}, ", "), cramped)
	awaitDown := func(nodes float64) {
		harness.Eventually(t, "the health checks notice", func() bool {
			wantRows(t, r.ask(proxy.Endpoint, count), counted)
			return metric(t, proxy, "pplproxy_upstream_nodes_down") == nodes
		})
	}
	third.Close()
	for range 6 { // a write moves on from a node that it never reached
		proxy.Must(t, http.MethodPut, "/"+r.index+"/_doc/1", `{"n": 0, "key": "k00"}`)
	}
	isSick.Store(true)
	awaitDown(2)
	isSick.Store(false)
	awaitDown(1)
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	for config, finishes := range map[string]bool{"shutdown.timeout: 10m": true, "shutdown.timeout: 1ms": false} {
		r := newRelay(t)
		proxy := harness.StartProxy(t, r.URL, cramped+config)
		arrived, release := r.hold(t, inSnapshot)
		running := r.askLater(proxy.Endpoint, scan)
		<-arrived
		if err := proxy.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "new requests are turned away", func() bool {
			_, err := proxy.Try(http.MethodGet, "/_pplproxy/health", nil)
			return err != nil
		})
		if finishes {
			release()
			wantRows(t, <-running, scanned)
		} else {
			wantError(t, <-running, http.StatusServiceUnavailable, "shutting down")
		}
		<-proxy.Exited
		r.checkHandlesClosed(t)
	}
}

func TestACrashLeavesNoSpillFile(t *testing.T) {
	t.Parallel()
	r, dir := newRelay(t), t.TempDir()
	proxy := harness.StartProxy(t, r.URL, cramped+"limits.spill_dir: "+dir)
	r.hold(t, func(c *call) bool { return strings.Contains(c.body, "search_after") })
	running := r.askLater(proxy.Endpoint, scan)
	harness.Eventually(t, "the query spills", func() bool { return metric(t, proxy, "pplproxy_spill_files") > 0 })
	proxy.Kill()
	<-running
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
