package production

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"pplproxy/compat-tests/harness"
)

const (
	jobsRoute, asyncRoute = "/_plugins/_ppl/jobs/", "/_plugins/_async_query/"
)

// long has 12,000 rows, which is more than the row limit.
var long = "source=~ | sort n | eval i = split('" + strings.Repeat("x", 250) + "', '') | mvexpand i | streamstats count() as seen" +
	" | eval place = seen - 1, mark = concat('row-', md5(cast(place as string))) | fields place, mark"

// submit sends a query as a job. Its keys are a wait of 0 unless they say otherwise.
func (r *relay) submit(t *testing.T, proxy harness.Endpoint, query string, keys map[string]any, params ...string) harness.Reply {
	t.Helper()
	body := map[string]any{"query": strings.ReplaceAll(query, "~", r.index), "wait_for_completion_timeout": "0s"}
	maps.Copy(body, keys)
	return proxy.Do(t, http.MethodPost, "/_plugins/_ppl?"+strings.Join(params, "&"), body)
}

var patient = map[string]any{"wait_for_completion_timeout": "60s"}

func idOf(t *testing.T, reply harness.Reply) string {
	t.Helper()
	if reply.Get("id").Str == "" {
		t.Fatalf("no job: %d %.400s", reply.Status, reply.Body)
	}
	return reply.Get("id").Str
}

func poll(t *testing.T, proxy harness.Endpoint, id string, params ...string) harness.Reply {
	t.Helper()
	return proxy.Do(t, http.MethodGet, jobsRoute+id+"?"+strings.Join(params, "&"), nil)
}

const untilEnded = "wait_for_completion_timeout=60s"

func wantStatus(t *testing.T, reply harness.Reply, status string) {
	t.Helper()
	if reply.Get("status").Str != status || (reply.Get("progress.fraction_done").Num == 1) != (status == "SUCCEEDED") {
		t.Fatalf("got %d %.600s, want %s", reply.Status, reply.Body, status)
	}
}

func TestJobProtocols(t *testing.T) {
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped).Endpoint
	if quick, plain := r.submit(t, proxy, scan, patient), r.ask(proxy, scan); quick.Body != plain.Body {
		t.Errorf("a job that ends in time gives %s, not %s", quick.Body, plain.Body)
	}
	wantError(t, r.submit(t, proxy, "source=~ | nonsense", nil), 400, "nonsense")
	for _, keys := range []map[string]any{
		{"keep_alive": "25h"}, {"keep_alive": "0s"}, {"keep_alive": 5},
		{"wait_for_completion_timeout": "61s"}, {"wait_for_completion_timeout": "-1"},
	} {
		wantError(t, r.submit(t, proxy, count, keys), 400, "must be a time from")
	}
	if text := r.submit(t, proxy, count, nil, "format=csv").Body; text != "count()\n48" {
		t.Errorf("csv is not answered at once: %s", text)
	}

	arrived, release := r.hold(t, inSnapshot)
	submitted := r.submit(t, proxy, scan, map[string]any{"wait_for_completion_timeout": "1ms", "keep_alive": "10m"})
	id := idOf(t, submitted)
	if got := submitted.Get("[status,schema,datarows,total]").Raw; got != `["RUNNING",[],[],0]` {
		t.Errorf("submitted: %s", submitted.Body)
	}
	<-arrived
	wantStatus(t, poll(t, proxy, id, "offset=0&count=500&keep_alive=5m"), "RUNNING")
	wantError(t, poll(t, proxy, id, "count=10001"), 400, "count must be from")
	wantError(t, poll(t, proxy, id, "offset=-1"), 400, "offset must be from")
	release()
	ended := poll(t, proxy, id, untilEnded, "offset=0&count=500")
	wantStatus(t, ended, "SUCCEEDED")
	if ended.Get("window").Raw != `{"offset":0,"count":500}` || !ended.Get("took").Exists() || ended.Get("sequence").Int() == 0 {
		t.Errorf("ended: %s", ended.Body)
	}
	wantRows(t, ended, scanned)
	wantRows(t, proxy.Must(t, http.MethodGet, asyncRoute+id, nil), scanned)
	if reply := proxy.Must(t, http.MethodDelete, asyncRoute+id, nil); reply.Body != `{"id":"`+id+`","status":"CANCELLED"}` {
		t.Errorf("deleted: %s", reply.Body)
	}
	wantError(t, poll(t, proxy, id), 404, "has expired")

	// A failure shows as it does in a plain query.
	arrived, release = r.hold(t, inSnapshot)
	id = idOf(t, r.submit(t, proxy, scan, nil))
	<-arrived
	r.inject(func(c *call) bool { return inSnapshot(c) && c.refuse(500, "broken_exception") })
	release()
	failed := poll(t, proxy, id, untilEnded)
	wantStatus(t, failed, "FAILED")
	if failed.Get("[error.type,error_status,datarows]").Raw != `["broken_exception",500,[]]` {
		t.Errorf("failed: %s", failed.Body)
	}

	r.inject(func(c *call) bool { return c.answer(harness.Reply{Status: 200, Body: c.Method + " " + c.URL.Path}) })
	for _, path := range []string{asyncRoute + "c3Bhcms=", jobsRoute + "abc"} {
		for _, method := range []string{http.MethodGet, http.MethodDelete} {
			if got := proxy.Do(t, method, path, nil).Body; got != method+" "+path {
				t.Errorf("%s %s does not reach the cluster: %s", method, path, got)
			}
		}
	}
}

// jobFiles returns the links to the files in which a proxy keeps rows.
func jobFiles(proxy *harness.Proxy) (links []string) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", proxy.Process.Pid))
	for _, descriptor := range descriptors {
		if file, _ := os.Readlink(descriptor); strings.Contains(file, "pplproxy-job") {
			links = append(links, descriptor)
		}
	}
	return links
}

func TestJobPagesPastTheRowLimit(t *testing.T) {
	r, dir := newRelay(t), t.TempDir()
	proxy := harness.StartProxy(t, r.URL, "jobs.memory: 100KiB\njobs.disk: 550KiB\nlimits.spill_dir: "+dir)
	var plain harness.Reply
	for range 2 { // so that the cache has the cut answer
		plain = r.ask(proxy.Endpoint, long)
	}
	cut := r.submit(t, proxy.Endpoint, long, map[string]any{"keep_alive": "1m", "wait_for_completion_timeout": "60s", "all_rows": false})
	if cut.Body != plain.Body || plain.Get("total").Int() != 10_000 {
		t.Errorf("without all rows: %.200s", cut.Body)
	}
	first := r.submit(t, proxy.Endpoint, long, patient)
	id := idOf(t, first)
	if first.Get("datarows").Raw != plain.Get("datarows").Raw || first.Get("[total,warnings.0.type]").Raw != `[12000,"TRUNCATED_RESULT"]` {
		t.Errorf("first reply: %.300s", first.Body)
	}
	if again := r.ask(proxy.Endpoint, long); again.Body != plain.Body {
		t.Errorf("a plain query after the job: %.200s", again.Body)
	}

	r.node.Must(t, http.MethodPost, "/"+r.index+"/_delete_by_query?refresh=true", `{"query": {"range": {"n": {"lt": 3}}}}`)
	place := int64(0)
	for page := first; place < 12_000 && page.Get("size").Int() > 0; {
		page = poll(t, proxy.Endpoint, id, fmt.Sprintf("offset=%d&count=1777", place))
		for _, row := range page.Get("datarows").ForEach {
			if row.Get("0").Int() != place {
				t.Fatalf("row %d is %s", place, row.Raw)
			}
			place++
		}
	}
	if beyond := poll(t, proxy.Endpoint, id, "offset=12001"); place != 12_000 || beyond.Get("[size,total]").Raw != "[0,12000]" {
		t.Errorf("%d rows, and then %.300s", place, beyond.Body)
	}

	if named, _ := os.ReadDir(dir); len(named) > 0 || metric(t, proxy, "pplproxy_jobs_disk_bytes") <= 0 {
		t.Errorf("the rows are not in a file without a name: %v", named)
	}
	last := poll(t, proxy.Endpoint, id, "offset=11990").Get("datarows.#.1").Array()
	for _, link := range jobFiles(proxy) {
		data, _ := os.ReadFile(link)
		for _, mark := range last {
			if strings.Contains(string(data), mark.Str[8:20]) {
				t.Errorf("%s can be read on the disk", mark.Str)
			}
		}
	}
	wantError(t, r.submit(t, proxy.Endpoint, long, patient), 400, "jobs.disk")
	fleeting := map[string]any{"keep_alive": "1ms", "wait_for_completion_timeout": "60s"}
	wantStatus(t, r.submit(t, proxy.As("other", "other"), long, fleeting), "SUCCEEDED")
	proxy.Must(t, http.MethodDelete, jobsRoute+id, nil)
	harness.Eventually(t, "the jobs hold nothing", func() bool {
		return metric(t, proxy, "pplproxy_jobs")+metric(t, proxy, "pplproxy_jobs_disk_bytes") == 0 && len(jobFiles(proxy)) == 0
	})
}

func TestJobsLeaveNothingOpen(t *testing.T) {
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped)
	checkLeaks := r.watchLeaks(t, proxy)
	start := func() string {
		arrived, _ := r.hold(t, inSnapshot)
		id := idOf(t, r.submit(t, proxy.Endpoint, scan, nil))
		<-arrived
		return id
	}
	proxy.Must(t, http.MethodDelete, jobsRoute+start(), nil)

	id := start()
	proxy.Must(t, http.MethodPost, "/_tasks/_cancel?actions=*/ppl&nodes=pplproxy", nil)
	wantStatus(t, poll(t, proxy.Endpoint, id, untilEnded), "CANCELLED")
	proxy.Must(t, http.MethodDelete, jobsRoute+id, nil)

	id = start()
	poll(t, proxy.Endpoint, id, "keep_alive=1ms")
	harness.Eventually(t, "the lease ends", func() bool { return metric(t, proxy, "pplproxy_jobs") == 0 })
	wantError(t, poll(t, proxy.Endpoint, id), 404, "has expired")
	checkLeaks()

	start()
	if err := proxy.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the proxy stops", func() bool { return strings.Contains(proxy.Log(t), "msg=stopped") })
	r.checkHandlesClosed(t)
}

func TestJobsAreAdmitted(t *testing.T) {
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped+"limits.concurrent: 1\nlimits.queue: 0\njobs.per_caller: 1").Endpoint
	arrived, release := r.hold(t, inSnapshot)
	id := idOf(t, r.submit(t, proxy, scan, nil))
	<-arrived
	wantError(t, r.ask(proxy, count), 429, "already running")
	wantError(t, r.submit(t, proxy.As("other", "other"), count, nil), 429, "already running")
	release()
	wantRows(t, poll(t, proxy, id, untilEnded), scanned)
	wantError(t, r.submit(t, proxy, count, nil), 429, "jobs.per_caller")
	wantRows(t, r.submit(t, proxy.As("other", "other"), count, patient), counted)
	proxy.Must(t, http.MethodDelete, jobsRoute+id, nil)
	wantRows(t, r.submit(t, proxy, count, patient), counted)

	hasty := harness.StartProxy(t, r.URL, cramped+"limits.query_time: 300ms").Endpoint
	r.hold(t, inSnapshot)
	if reply := r.submit(t, hasty, scan, nil); reply.Status == http.StatusOK {
		if reply = poll(t, hasty, idOf(t, reply), untilEnded); !strings.Contains(reply.Get("error.reason").Str, "timed out") {
			t.Errorf("past its time: %s", reply.Body)
		}
	} else {
		wantError(t, reply, 400, "timed out")
	}
}

// A token is a user's name, a dash, and the number of the session.
func TestJobOutlastsItsCredentials(t *testing.T) {
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped)
	as := func(token string) harness.Endpoint { return proxy.With("Authorization", token) }
	var hasExpired, isBarred atomic.Bool
	refused := make(chan struct{}, 100)
	r.inject(func(c *call) bool {
		token := c.Header.Get("Authorization")
		user, _, _ := strings.Cut(token, "-")
		switch {
		case token == "ann-1" && inSnapshot(c):
			hasExpired.Store(true)
			refused <- struct{}{}
			return c.refuse(401, "security_exception")
		case token == "ann-1" && hasExpired.Load():
			return c.refuse(401, "security_exception")
		case strings.HasSuffix(c.URL.Path, "/authinfo"):
			return c.answer(harness.Reply{Status: 200, Body: `{"user_name": "` + user + `", "roles": ["reader"]}`})
		}
		return c.isSearch() && isBarred.Load() && c.refuse(403, "security_exception")
	})
	id := idOf(t, r.submit(t, as("ann-1"), scan, nil))
	<-refused
	wantError(t, poll(t, as("ann-1"), id), 401, "injected")
	wantError(t, poll(t, as("bob-1"), id), 403, "another user")
	wantError(t, as("bob-1").Do(t, http.MethodDelete, jobsRoute+id, nil), 403, "another user")
	wantRows(t, poll(t, as("ann-2"), id, untilEnded), scanned)
	harness.Eventually(t, "the job ends", func() bool { return metric(t, proxy, "pplproxy_queries_running") == 0 })
	r.node.AwaitClosedContexts(t, r.index)
	isBarred.Store(true)
	wantError(t, poll(t, as("ann-3"), id), 403, "injected")
	as("ann-3").Must(t, http.MethodDelete, jobsRoute+id, nil)
}

func TestPeersFindTheOwner(t *testing.T) {
	r := newRelay(t)
	owner := harness.StartProxy(t, r.URL, cramped)
	byName := strings.Replace(owner.URL, "127.0.0.1", "localhost", 1)
	other := harness.StartProxy(t, r.URL, fmt.Sprintf("peers: [%q, %q]", owner.URL, byName))
	alone := harness.StartProxy(t, r.URL, cramped)
	start := func(at harness.Endpoint) (string, func()) {
		arrived, release := r.hold(t, inSnapshot)
		id := idOf(t, r.submit(t, at, scan, nil))
		<-arrived
		return id, release
	}
	id, release := start(owner.Endpoint)
	wantStatus(t, poll(t, other.Endpoint, id), "RUNNING")
	wantError(t, poll(t, other.As("other", "other"), id), 403, "another user")
	wantError(t, poll(t, alone.Endpoint, id), 404, "peers")
	release()
	wantRows(t, poll(t, other.Endpoint, id, untilEnded), scanned)
	other.Must(t, http.MethodDelete, asyncRoute+id, nil)
	wantError(t, poll(t, owner.Endpoint, id), 404, "no such job")

	for _, byID := range []bool{true, false} {
		id, _ = start(owner.Endpoint)
		if listed := other.Must(t, http.MethodGet, "/_tasks?nodes=pplproxy&group_by=none", nil); listed.Get("tasks.#").Int() != 1 {
			t.Errorf("listed: %s", listed.Body)
		}
		task := other.Must(t, http.MethodGet, "/_tasks?nodes=pplproxy", nil).Get("nodes.*.tasks.@keys.0").Str
		if one := other.Must(t, http.MethodGet, "/_tasks/"+task, nil); !strings.Contains(one.Get("task.description").Str, r.index) {
			t.Errorf("task %s: %s", task, one.Body)
		}
		cancel := "/_tasks/_cancel?actions=*/ppl&nodes=pplproxy"
		if byID {
			cancel = "/_tasks/" + task + "/_cancel"
		}
		other.Must(t, http.MethodPost, cancel, nil)
		wantStatus(t, poll(t, other.Endpoint, id, untilEnded), "CANCELLED")
	}

	// The id of a proxy that is not listed leads nowhere, though that proxy runs.
	unlisted, _ := start(alone.Endpoint)
	wantError(t, poll(t, other.Endpoint, unlisted), 404, "no such job")
	owner.Kill()
	wantError(t, poll(t, other.Endpoint, id), 404, "has stopped")
	alone.Must(t, http.MethodDelete, jobsRoute+unlisted, nil)
}
