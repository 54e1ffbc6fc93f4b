package migration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// alone is a scene with one cluster, before which the proxy has no other.
func (c clusters) alone(t *testing.T, node harness.Endpoint, config string) *scene {
	s := &scene{clusters: clusters{old: node, new: node}, t: t, prefix: c.prefix(t)}
	s.proxy = harness.StartProxy(t, node.URL, s.expand(config))
	return s
}

func (s *scene) startWith(body string) {
	s.t.Helper()
	s.must(s.proxy.Endpoint, "PUT /_pplproxy/moves/~m", body)
	s.t.Cleanup(func() { _, _ = s.proxy.Try(http.MethodDelete, s.expand("/_pplproxy/moves/~m"), nil) })
}

// patientTurn switches or reverts, on a machine that may be too busy for the first hold.
func (s *scene) patientTurn(action, params string) {
	s.t.Helper()
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/"+action+"?timeout=5m"+params, "")
}

// counters are documents that clients create and increment, so that a write which is lost or made twice shows.
type counters struct {
	s *scene
	// through are the proxies, and names those by which the index is written.
	through []harness.Endpoint
	names   []string
	steps   atomic.Int64
	stop    func()
	// created and increments count what was acknowledged.
	created, increments atomic.Int64
}

// keepCounting writes and reads until stop is called. No request may fail, and pattern must match each document once.
func (s *scene) keepCounting(through []harness.Endpoint, pattern string, names ...string) *counters {
	c := &counters{s: s, through: through, names: names}
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	c.stop = func() {
		cancel()
		clients.Wait()
	}
	s.t.Cleanup(c.stop)
	for _, step := range []func(int) error{c.create, c.increment, func(n int) error { return c.read(n, pattern) }} {
		clients.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				if err := step(n); err != nil {
					s.t.Error(err)
					cancel()
				}
				c.steps.Add(1)
				time.Sleep(200 * time.Millisecond)
			}
		})
	}
	return c
}

func (c *counters) send(n int, method, path, body string) (harness.Reply, error) {
	path = c.s.expand(strings.Replace(path, "NAME", c.names[n/2%len(c.names)], 1))
	reply, err := c.through[n%len(c.through)].Try(method, path, c.s.expand(body))
	if err != nil || reply.Status >= http.StatusMultipleChoices || reply.Get("errors").Bool() || reply.Get("_shards.failed").Int() > 0 {
		return reply, fmt.Errorf("%s %s: %w, %d %.600s", method, path, err, reply.Status, reply.Body)
	}
	return reply, nil
}

func (c *counters) create(n int) error {
	_, err := c.send(n, http.MethodPost, "/NAME/_bulk", `{"index":{}}`+"\n"+`{"k":"made","n":0}`+"\n")
	c.created.Add(1)
	return err
}

// increment needs no script, since it is its document's only writer.
func (c *counters) increment(n int) error {
	_, err := c.send(n, http.MethodPost, "/NAME/_update/counter", fmt.Sprintf(`{"doc":{"v":%d},"doc_as_upsert":true}`, n+1))
	if err != nil {
		return err
	}
	c.increments.Add(1)
	reply, err := c.send(n+1, http.MethodGet, "/NAME/_doc/counter", "")
	if got := reply.Get("[_source.v,_version]").Raw; err == nil && got != fmt.Sprintf("[%d,%[1]d]", n+1) {
		return fmt.Errorf("after write %d, the counter and its version are %s", n+1, got)
	}
	return err
}

// read counts the documents that were there before.
func (c *counters) read(n int, pattern string) error {
	path, body, member := "/"+pattern+"/_count?q=k:first", "", "count"
	if n%4 > 1 {
		path, member = "/_plugins/_ppl", "datarows.0.0"
		body = `{"query":"source=` + pattern + ` | where k = 'first' | stats count()"}`
	}
	reply, err := c.send(n, http.MethodPost, path, body)
	if err == nil && reply.Get(member).Int() != firstDocuments {
		return fmt.Errorf("%s: %s", path, reply.Body)
	}
	return err
}

const firstDocuments = 50

func (s *scene) loadFirst(on harness.Endpoint, index, definition string) {
	s.must(on, "PUT /"+index, definition)
	s.must(on, "POST /"+index+"/_bulk?refresh", strings.Repeat(`{"index":{}}`+"\n"+`{"k":"first","code":"7"}`+"\n", firstDocuments))
}

func (c *counters) goOn() {
	before := c.steps.Load()
	harness.Eventually(c.s.t, "more requests", func() bool { return c.steps.Load() > before+9 || c.s.t.Failed() })
}

// expectAll stops the clients, and looks for their writes.
func (c *counters) expectAll(on harness.Endpoint) {
	c.s.t.Helper()
	c.stop()
	c.s.must(on, "POST /"+c.names[0]+"/_refresh", "")
	c.s.expect(on, "GET /"+c.names[0]+"/_count?q=k:made", "", "count", fmt.Sprint(c.created.Load()))
	c.s.expect(on, "GET /"+c.names[0]+"/_doc/counter", "", "_source.v", fmt.Sprint(c.increments.Load()))
}

const codesAsText = `"mappings":{"properties":{"k":{"type":"keyword"},"code":{"type":"keyword"}}}`

func (c clusters) reshapeInPlace(t *testing.T) {
	s := c.alone(t, c.new, "")
	node, proxy := c.new, s.proxy.Endpoint
	s.forget("/_index_template/~logs")
	s.must(node, "PUT /_index_template/~logs", `{"index_patterns":["~logs-*"],"template":{"aliases":{"~all":{}}}}`)
	s.loadFirst(node, "~logs-000001", `{"settings":{"number_of_shards":2},"aliases":{"~write":{"is_write_index":true}},`+codesAsText+"}")
	condition := s.must(node, "PUT /~write/_doc/kept", "{}")
	other := harness.StartProxy(t, node.URL, "")
	clients := s.keepCounting([]harness.Endpoint{proxy, other.Endpoint}, "~logs-*", "~logs-000001", "~write")
	shape := func(want string) {
		t.Helper()
		clients.goOn()
		s.expect(node, "GET /~logs-000001", "", "*.[settings.index.number_of_shards,settings.index.codec,mappings.properties.code.type]", want)
		s.expect(node, "GET /~all,~logs-*/_count?q=k:first", "", "count", fmt.Sprint(firstDocuments))
	}

	s.startWith(`{"index":"~write","to":"upstream","settings":{"number_of_shards":1,"index":{"codec":"best_compression"}},
		"mappings":{"properties":{"code":{"type":"long"}}}}`)
	shape(`["2","keyword"]`)
	s.patientTurn("switch", "")
	shape(`["1","best_compression","long"]`)
	s.expect(proxy, "POST /_plugins/_ppl", `{"query":"source=~logs-000001 | stats max(code) as m"}`, "datarows|@ugly", "[[7]]")
	stale := fmt.Sprintf("PUT /~write/_doc/kept?if_seq_no=%s&if_primary_term=%s",
		condition.Get("_seq_no").Raw, condition.Get("_primary_term").Raw)
	s.expect(proxy, stale, "{}", "status", "409")
	s.patientTurn("revert", "")
	shape(`["2","keyword"]`)
	s.expect(proxy, "POST /_plugins/_ppl", `{"query":"source=~logs-000001 | stats max(code) as m"}`, "datarows|@ugly", `[["7"]]`)
	clients.stop()
	s.awaitEqual()
	harness.Eventually(t, "a status with nothing to report", func() bool {
		return !s.must(proxy, "GET /_pplproxy/moves/~m", "").Get("reason").Exists()
	})

	s.must(proxy, "DELETE /_pplproxy/moves/~m", "")
	clients.expectAll(node)
	s.expect(node, "GET /~*/_settings?expand_wildcards=all", "", "@values.#.settings.index.[number_of_shards,hidden,blocks]", `[["2"]]`)
	s.expect(node, "PUT /~logs-000001/_doc/direct", `{"code":"x"}`, "result", `"created"`)
	if next := s.must(node, "POST /~write/_rollover", "").Get("new_index").Str; !strings.HasSuffix(next, "-000002") {
		t.Errorf("it rolled over to %s", next)
	}
}

func (c clusters) reshapeATable(t *testing.T) {
	s := c.alone(t, c.old, "tables: ['~t']\n")
	proxy := s.proxy.Endpoint
	s.must(proxy, "PUT /~t", `{"settings":{"number_of_shards":2,"table.primary-key":"k","table.merge-engine":"version",
		"table.merge-engine.version.column":"v","table.delete.column":"gone","table.delete.value":"true"},
		"mappings":{"properties":{"k":{"type":"keyword"},"v":{"type":"long"},"gone":{"type":"boolean"}}}}`)
	s.must(proxy, "POST /~t/_doc", `{"k":"a","v":5}`)
	s.must(proxy, "POST /~t/_doc", `{"k":"b","v":9,"gone":true}`)
	s.expect(proxy, "PUT /_pplproxy/moves/~m", `{"index":"~t","to":"upstream","mappings":{"properties":{"k":{"type":"long"}}}}`,
		"status", "409")
	s.startWith(`{"index":"~t","to":"upstream","settings":{"number_of_shards":1}}`)
	s.patientTurn("switch", "")
	s.must(proxy, "DELETE /_pplproxy/moves/~m", "")
	s.expect(proxy, "POST /~t/_doc", `{"k":"a","v":4}`, "result", `"noop"`)
	s.expect(proxy, "POST /~t/_doc", `{"k":"b","v":8}`, "result", `"noop"`)
	s.expect(proxy, "POST /~t/_doc?refresh", `{"k":"a","v":6}`, "result", `"updated"`)
	s.expect(c.old, "GET /~t/_search", "", "[_shards.total,hits.hits.#._source.v]", "[1,[6]]")
	s.rows("source=~t | dedup k | fields k, v", `[["a",6]]`)
}

// rejectedDocuments also moves by an alias, and changes an object into a nested field, whose documents count otherwise.
func (c clusters) rejectedDocuments(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	s.must(c.old, "PUT /~v1", `{"aliases":{"a~":{}},"mappings":{"properties":{"code":{"type":"keyword"},"n":{"type":"long"}}}}`)
	for id, code := range map[string]string{"fine": "1", "spoiled": "2", "mended": "x", "deleted": "y", "aside": "z"} {
		s.must(c.old, "PUT /~v1/_doc/"+id, `{"code":"`+code+`","parts":[{"p":1},{"p":2}]}`)
	}
	awaitRejected := func(want string) {
		t.Helper()
		harness.Eventually(t, "the rejected documents "+want, func() bool {
			status := s.must(proxy, "GET /_pplproxy/moves/~m", "")
			return status.Get("[state,rejected.#.id]").Raw == `["failed",`+want+"]"
		})
	}
	const body = `{"index":"a~","to":"new",
		"mappings":{"properties":{"code":{"type":"long"},"n":{"type":"keyword"},"parts":{"type":"nested"}}}}`
	s.expect(proxy, "PUT /_pplproxy/moves/~m?dry_run=true", body, "[can_start,rejected.#.id]", `[true,["aside","deleted","mended"]]`)
	s.startWith(body)
	awaitRejected(`["aside","deleted","mended"]`)
	s.must(proxy, "PUT /a~/_doc/mended", `{"code":"3"}`)
	s.must(proxy, "DELETE /a~/_doc/deleted", "")
	s.must(proxy, "PUT /a~/_doc/spoiled", `{"code":"w"}`)
	awaitRejected(`["aside","spoiled"]`)
	s.refusedTurn("switch", "[aside]", "[code]", "set_aside")

	s.patientTurn("switch", "&set_aside=true")
	s.expect(proxy, "GET /~v1/_search?sort=code", "", "hits.hits.#._id", `["fine","mended"]`)
	s.must(c.new, "POST /.pplproxy-move-aside/_refresh", "")
	s.expect(c.new, "GET /.pplproxy-move-aside/_search", "",
		`[hits.total.value,hits.hits.#(_source.id=="spoiled")._source.source.code]`, `[2,"w"]`)

	// Now the old side rejects one, until its mapping is mended.
	s.must(proxy, "PUT /a~/_doc/late", `{"n":"many"}`)
	awaitRejected(`["late"]`)
	s.refusedTurn("revert", "[late]")
	s.must(c.old, "PUT /~v1/_mapping", `{"properties":{"n":{"type":"long","ignore_malformed":true}}}`)
	s.awaitMove("switched")
	s.patientTurn("revert", "")
	s.expect(c.old, "GET /a~/_search?sort=_id", "", "hits.hits.#._id", `["fine","late","mended"]`)
	s.awaitEqual()
}
