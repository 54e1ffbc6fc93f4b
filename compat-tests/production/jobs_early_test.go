package production

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

const (
	logLines = 2400
	inRounds = "strategy=earlyRows"
	byPeer   = `source=~-* | rex field=line "to (?<peer>\w+)" | stats count() as n by peer`
)

// loadLogs fills three daily indices. Some documents have no time, two times or a stray one, and a burst of 1% has a peer of its own.
func (r *relay) loadLogs(t *testing.T) {
	const days = 3
	const document = `{"@timestamp": %s, "n": %d, "host": "h%d", "line": "call to %s took %d ms", "body": "{\"u\": %d, \"k%d\": 1}"}`
	start := time.Date(2025, 3, 29, 0, 0, 0, 0, time.UTC) // Berlin's clocks change on the next day
	stamp := func(n int) string {
		return start.Add(time.Duration(n) * days * 24 * time.Hour / logLines).Format(`"2006-01-02T15:04:05Z"`)
	}
	for day := range days {
		var lines []string
		for n := day * logLines / days; n < (day+1)*logLines/days; n++ {
			at, peer := stamp(n), []string{"db", "cache", "db", "queue"}[n%4]
			switch {
			case n == 5:
				at = `"1970-01-01T00:00:01Z"`
			case n%97 == 0:
				at = "null"
			case n%53 == 0:
				at = "[" + at + "," + stamp(n*7%logLines) + "]"
			}
			if n >= 1000 && n < 1000+logLines/100 {
				peer = "burst"
			}
			lines = append(lines, fmt.Sprintf(document, at, n, n%7, peer, n%300, n%41, n%3))
		}
		r.node.Load(t, fmt.Sprint(r.index, "-", day), 1+day%2, `{"properties": {"@timestamp": {"type": "date"}, "n": {"type": "long"},
			"host": {"type": "keyword"}, "line": {"type": "text"}, "body": {"type": "text"}}}`, lines)
	}
}

func TestJobsGiveThePlainAnswer(t *testing.T) {
	r := newRelay(t)
	r.loadLogs(t)
	// With the cache, the job would get the plain query's own answer.
	proxy := harness.StartProxy(t, r.node.URL, fmt.Sprintf("cache.enabled: false\nclusters: {second: {url: %q}}", r.node.URL))
	const window = "source=~-* | where @timestamp >= '2025-03-29 07:00:00' and @timestamp < '2025-03-31 20:00:00' | "
	split := []string{
		byPeer,
		window + `rex field=line "took (?<ms>\d+)" | eval ms = cast(ms as int) | stats avg(ms), sum(ms), max(ms) by span(@timestamp, 1d)`,
		window + "timechart span=12h limit=3 count() by host",
		"source=~-* | spath input=body output=u path=u | top 3 u by host",
		"source=~-* | eval h = reverse(host) | stats dc(n), stddev_pop(n) by h",
		"source=~-* | patterns line mode=aggregation | fields patterns_field, pattern_count",
		"source=~-1 | patterns line method=brain mode=aggregation | fields patterns_field, pattern_count",
		"source=~-0 | patterns line mode=aggregation",
		"source=~-0,second:~-1,second:~-2 | stats count(), avg(n) by host",
		"source=~-* | stats count() as c by host | join left=l right=r on l.host = r.host [source=~-0 | head 3]",
		"source=~-* | where like(line, '%cache%') | sort - @timestamp | fields n, @timestamp",
		window + "sort - @timestamp, host | eval m = n + 1 | where m % 3 = 0 | head 300 from 7 | fields m",
	}
	whole := []string{
		window + "where n < 0 | stats count(), sum(n)",
		"source=~-* | eval m = n % 50 | stats percentile(m, 90) by host",
		"source=~-* | dedup host | stats count()",
		"source=~-* | sort n | head 40 | spath input=body | fields - line, body",
	}
	for i, query := range slices.Concat(split, whole) {
		const series = `pplproxy_strategy_total{strategy="earlyRows"}`
		before := metric(t, proxy, series)
		body := map[string]any{"query": strings.ReplaceAll(query, "~", r.index), "time_zone": "Europe/Berlin"}
		plain := proxy.Must(t, http.MethodPost, "/_plugins/_ppl", body)
		body["keep_alive"], body["wait_for_completion_timeout"] = "1m", "60s"
		job := proxy.Must(t, http.MethodPost, "/_plugins/_ppl?"+inRounds, body)
		if difference := harness.Difference(job, plain, true); difference != "" || job.Get("schema").Raw != plain.Get("schema").Raw {
			t.Errorf("%s: %s", query, difference)
		}
		if took := metric(t, proxy, series) > before; took != (i < len(split)) {
			t.Errorf("%s: read in rounds: %v", query, took)
		}
	}
	r.node.AwaitClosedContexts(t, r.index+"-*")
}

// isLaterRound picks the searches of each round but the first.
func isLaterRound(c *call) bool {
	return inSnapshot(c) && strings.Count(c.body, `"range"`) > 150
}

func TestEarlyRowsUnderWrites(t *testing.T) {
	r := newRelay(t)
	r.loadLogs(t)
	proxy := harness.StartProxy(t, r.URL, "")
	before := r.ask(proxy.Uncached(), byPeer) // so that the job has to read
	arrived, release := r.hold(t, isLaterRound)
	id := idOf(t, r.submit(t, proxy.Endpoint, byPeer, nil, inRounds))
	<-arrived
	early := poll(t, proxy.Endpoint, id)
	wantStatus(t, early, "RUNNING")
	var counted float64
	for _, n := range early.Get("datarows.#.0").ForEach {
		counted += n.Num
	}
	share := early.Get("progress.fraction_read").Num
	if early.Get("update_mode").Str != "REPLACE" || share == 0 || share > 0.1 || math.Abs(counted-share*logLines) > 0.5 {
		t.Errorf("the early rows are not those of the share read: %s", early.Body)
	}
	if done := early.Get("progress.fraction_done").Num; done <= 0 || done > share {
		t.Errorf("progress: %s", early.Body)
	}

	r.node.Must(t, http.MethodPost, "/"+r.index+"-*/_delete_by_query?refresh=true", `{"query": {"term": {"host": "h3"}}}`)
	r.node.Must(t, http.MethodPost, "/"+r.index+"-1/_doc?refresh=true", `{"@timestamp": "2025-03-30T10:00:00Z", "line": "call to nobody"}`)
	release()
	ended := poll(t, proxy.Endpoint, id, untilEnded)
	wantStatus(t, ended, "SUCCEEDED")
	wantRows(t, ended, before.Get("datarows").Raw)
	if now := r.ask(proxy.Endpoint, byPeer, inRounds); !strings.Contains(now.Body, "nobody") {
		t.Errorf("the cache gives the job's answer after the writes: %s", now.Body)
	}

	// What a cancelled job had read so far is no one's answer.
	const byHost = "source=~-* | eval h = upper(host) | stats count() by h"
	arrived, release = r.hold(t, isLaterRound)
	id = idOf(t, r.submit(t, proxy.Endpoint, byHost, nil, inRounds))
	<-arrived
	proxy.Must(t, http.MethodDelete, jobsRoute+id, nil)
	release()
	wantRows(t, r.ask(proxy.Endpoint, byHost, inRounds), r.ask(proxy.Uncached(), byHost).Get("datarows").Raw)
	r.node.AwaitClosedContexts(t, r.index+"-*")
}

func TestEarlyRowsWithoutAPointInTime(t *testing.T) {
	r := newRelay(t)
	r.loadLogs(t)
	proxy := harness.StartProxy(t, r.URL, "cache.enabled: false")
	const query = "source=~-* | stats count() by host"
	// run holds some searches back until the job has early rows, and writes meanwhile.
	run := func(isHeld func(*call) bool, method, path, body string) {
		t.Helper()
		var hasArrived atomic.Bool
		released := make(chan struct{})
		r.inject(func(c *call) bool {
			if strings.Contains(c.body, `"host"`) && isHeld(c) {
				hasArrived.Store(true)
				select {
				case <-released:
				case <-c.Context().Done():
				}
			}
			return c.opensHandle() && c.refuse(403, "security_exception")
		})
		id := idOf(t, r.submit(t, proxy.Endpoint, query, nil, inRounds))
		harness.Eventually(t, "early rows", func() bool {
			return hasArrived.Load() && poll(t, proxy.Endpoint, id).Get("progress.fraction_read").Num > 0
		})
		r.node.Must(t, method, "/"+r.index+path+"?refresh=true", body)
		close(released)
		wantRows(t, poll(t, proxy.Endpoint, id, untilEnded), r.ask(proxy.Endpoint, query).Get("datarows").Raw)
	}
	isLater := func(c *call) bool { return strings.Count(c.body, `"range"`) > 150 }
	const endedInRounds = `pplproxy_strategy_total{strategy="earlyRows"}`
	run(isLater, http.MethodPost, "-2/_doc", fmt.Sprintf(`{"@timestamp": %d, "host": "new"}`, time.Now().Add(time.Hour).UnixMilli()))
	if metric(t, proxy, endedInRounds) != 1 {
		t.Error("a new document ends the rounds")
	}
	// Once documents that a round has read change, the plain query gives the answer. Later jobs only have a preview.
	run(isLater, http.MethodPost, "-*/_delete_by_query", `{"query": {"term": {"host": "h3"}}}`)
	run(func(c *call) bool { return !strings.Contains(c.body, `"range"`) }, http.MethodDelete, "-0/_doc/2", "")
	if metric(t, proxy, endedInRounds) != 1 {
		t.Error("rounds are merged though their documents changed")
	}
}

func TestJobKeepsItsRoute(t *testing.T) {
	r := newRelay(t)
	r.loadLogs(t)
	config := fmt.Sprintf("cache.enabled: false\nclusters: {second: {url: %q}}\n", r.node.URL)
	proxy := harness.StartProxy(t, r.URL, config)
	plain := r.ask(proxy.Endpoint, byPeer)
	arrived, release := r.hold(t, isLaterRound)
	id := idOf(t, r.submit(t, proxy.Endpoint, byPeer, nil, inRounds))
	<-arrived
	moved := config + fmt.Sprintf("routes: [{index: %q, cluster: second}]", r.index+"-*")
	if err := os.WriteFile(proxy.ConfigFile, []byte(moved), 0o600); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the new route", func() bool {
		return strings.Contains(proxy.Must(t, http.MethodGet, "/_pplproxy/routes", nil).Body, r.index)
	})
	release()
	wantRows(t, poll(t, proxy.Endpoint, id, untilEnded), plain.Get("datarows").Raw)
	r.checkHandlesClosed(t)
}

func TestProgressAndFinalRowsOfAScan(t *testing.T) {
	r := newRelay(t)
	r.loadLogs(t)
	proxy := harness.StartProxy(t, r.URL, "page_size: 100\ncache.enabled: false").Endpoint
	const query = "source=~-0 | streamstats count() as seen | fields n, seen"
	plain := r.ask(proxy, query)
	// start lets half of the pages through, and then calls atHalf.
	start := func(atHalf func(*call) bool) (id string, shown harness.Reply, release func()) {
		var pages atomic.Int64
		released := make(chan struct{})
		r.inject(func(c *call) bool {
			if !inSnapshot(c) || pages.Add(1) != 5 {
				return false
			}
			select {
			case <-released:
			case <-c.Context().Done():
			}
			return atHalf(c)
		})
		id = idOf(t, r.submit(t, proxy, query, nil))
		harness.Eventually(t, "progress and rows of four pages", func() bool {
			shown = poll(t, proxy, id)
			return shown.Get("total").Int() > 350 && shown.Get("progress.fraction_done").Num > 0.4
		})
		return id, shown, func() { close(released) }
	}
	id, shown, release := start(func(*call) bool { return false })
	wantStatus(t, shown, "RUNNING")
	isPrefix := strings.HasPrefix(plain.Get("datarows").Raw, strings.TrimSuffix(shown.Get("datarows").Raw, "]"))
	if !isPrefix || shown.Get("update_mode").Str != "APPEND" || shown.Get("progress.fraction_done").Num > 0.5 {
		t.Errorf("at half: %.500s", shown.Body)
	}
	release()
	wantRows(t, poll(t, proxy, id, untilEnded), plain.Get("datarows").Raw)

	// A lost index has the query bound again. It goes on only if it begins with the rows that were handed out.
	loseIndex := func(c *call) bool { return c.refuse(404, "index_not_found_exception") }
	id, _, release = start(loseIndex)
	release()
	wantRows(t, poll(t, proxy, id, untilEnded), plain.Get("datarows").Raw)

	id, _, release = start(loseIndex)
	r.node.Must(t, http.MethodDelete, "/"+r.index+"-0/_doc/2?refresh=true", nil)
	release()
	failed := poll(t, proxy, id, untilEnded)
	wantStatus(t, failed, "FAILED")
	if !strings.Contains(failed.Get("error.reason").Str, "start again") {
		t.Errorf("after a change: %s", failed.Body)
	}
}

func TestJobsOverKeptColumns(t *testing.T) {
	r := newRelay(t)
	var lines []string
	for n := range 1200 {
		lines = append(lines, fmt.Sprintf(`{"@timestamp": %d, "n": %d, "line": "0123456789"}`, 1_740_000_000_000+n*60_000, n))
	}
	r.node.Load(t, r.index+"-0", 1, `{"properties": {"@timestamp": {"type": "date"}, "n": {"type": "long"},
		"line": {"type": "text"}}}`, lines)
	proxy := harness.StartProxy(t, r.node.URL, "").Endpoint
	const digits = "source=~-0 | eval digit = split(line, '') | mvexpand digit | fields n, digit"
	whole := r.submit(t, proxy, digits, patient, "strategy=keptColumns")
	if whole.Get("total").Int() != 12_000 || !strings.Contains(whole.Header.Get("Cache-Status"), "kept columns") {
		t.Errorf("%s: %.300s", whole.Header.Get("Cache-Status"), whole.Body)
	}
	wantRows(t, poll(t, proxy, idOf(t, whole), "offset=11999"), `[[1199,"9"]]`)
}
