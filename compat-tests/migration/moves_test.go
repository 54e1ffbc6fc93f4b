package migration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// startMove moves all that has the scene's prefix, and returns when the copy follows.
func (s *scene) startMove() {
	s.t.Helper()
	s.must(s.proxy.Endpoint, "PUT /_pplproxy/moves/~m", `{"index":"~*","to":"new"}`)
	s.t.Cleanup(func() { _, _ = s.proxy.Try(http.MethodDelete, s.expand("/_pplproxy/moves/~m"), nil) })
	s.awaitMove("following")
}

func (s *scene) must(at harness.Endpoint, request, body string) harness.Reply {
	s.t.Helper()
	method, address, _ := strings.Cut(s.expand(request), " ")
	return at.Must(s.t, method, address, s.expand(body))
}

func (s *scene) awaitMove(state string) (status harness.Reply) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Logf("%s\n%s", status.Body, s.proxy.Log(s.t))
		}
	}()
	harness.Eventually(s.t, "a move that is "+state, func() bool {
		status = s.must(s.proxy.Endpoint, "GET /_pplproxy/moves/~m", "")
		return status.Get("state").Str == state && (state == "failed" || status.Get("lag.seconds").Num == 0)
	})
	return status
}

// awaitEqual waits until verify finds no difference.
func (s *scene) awaitEqual() {
	s.t.Helper()
	var differences string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("%.2000s\n%s", differences, s.must(s.proxy.Endpoint, "GET /_pplproxy/moves", "").Body)
		}
	}()
	harness.Eventually(s.t, "equal sides", func() bool {
		stdout, stderr, code := pplproxy(s.t, "verify", "--from", s.old.URL, "--to", s.new.URL, s.prefix+"*")
		differences = stdout + stderr
		return code == 0
	})
}

// forget deletes, from both clusters, what is not an index.
func (s *scene) forget(paths ...string) {
	s.t.Cleanup(func() {
		for _, path := range paths {
			s.old.Do(s.t, http.MethodDelete, s.expand(path), nil)
			s.new.Do(s.t, http.MethodDelete, s.expand(path), nil)
		}
	})
}

func (c clusters) moveDefinitions(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	s.forget("/~*", "/_index_template/~*", "/_component_template/~*", "/_ingest/pipeline/~*", "/_scripts/~count")
	s.must(c.old, "PUT /_scripts/~count", `{"script":{"lang":"painless","source":"ctx.runs = (ctx.runs ?: 0) + 1"}}`)
	s.must(c.old, "PUT /_ingest/pipeline/~inner", `{"processors":[{"script":{"id":"~count"}}]}`)
	s.must(c.old, "PUT /_ingest/pipeline/~outer", `{"processors":[{"pipeline":{"name":"~inner"}}]}`)
	s.must(c.old, "PUT /_component_template/~base", `{"template":{"settings":{"default_pipeline":"~outer","final_pipeline":"~inner","number_of_shards":2,
		"analysis":{"analyzer":{"stems":{"type":"english"}}}},"mappings":{"properties":{"text":{"type":"text","analyzer":"stems"}}}}}`)
	s.must(c.old, "PUT /_index_template/~orders", `{"index_patterns":["~orders-*"],"composed_of":["~base"]}`)
	s.must(c.old, "PUT /~orders-000001", `{"aliases":{"w~":{"is_write_index":true}}}`)
	s.must(c.old, "PUT /w~/_doc/1?routing=r&version=7&version_type=external", "{\n\"text\": \"running\"}")
	s.must(c.old, "PUT /w~/_doc/2", `{"text":"gone"}`)
	s.must(c.old, "PUT /~dropped/_doc/1", `{}`)
	s.startMove()
	s.expect(c.new, "GET /w~/_doc/1?routing=r", "", "[_version,_routing,_source.runs]", `[7,"r",2]`)

	// All of this goes past the proxy.
	s.must(c.old, "DELETE /w~/_doc/2", "")
	s.must(c.old, "DELETE /~dropped", "")
	s.must(c.old, "PUT /~orders-000001/_mapping", `{"properties":{"code":{"type":"keyword"}}}`)
	s.must(c.old, "POST /w~/_rollover", "")
	s.must(c.old, "PUT /w~/_doc/3", `{"code":"12"}`)
	s.expect(proxy, "POST /_pplproxy/moves/~m/switch", "", "[state,serving]", `["switched","new"]`)
	s.expect(c.old, "PUT /~orders-000001/_doc/9", "{}", "error.type", `"cluster_block_exception"`)
	s.expect(proxy, "PUT /w~/_doc/4?refresh", `{"text":"runs"}`, "_index", `"~orders-000002"`)
	s.expect(c.new, "GET /~*/_search?sort=_id", "", "hits.hits.#.[_id,_source.runs]", `[["1",2],["3",2],["4",2]]`)
	s.expect(proxy, "GET /w~/_count?q=text:run", "", "count", "2")
	s.expect(proxy, "PUT /_ingest/pipeline/~late", `{"processors":[]}`, "acknowledged", "true")
	s.expect(c.new, "GET /_ingest/pipeline/~late", "", "@keys", `["~late"]`)
	if reply := s.must(proxy, "GET /_cluster/stats", ""); !strings.Contains(reply.Header.Get("Warning"), s.prefix) {
		t.Errorf("statistics of the copy came with %v", reply.Header)
	}

	s.awaitMove("switched")
	harness.Eventually(t, "the block's end", func() bool {
		return c.old.Do(t, http.MethodPut, s.expand("/~orders-000001/_doc/stray"), "{}").Status == http.StatusCreated
	})
	harness.Eventually(t, "a report of the stray write", func() bool {
		reason := s.must(proxy, "GET /_pplproxy/moves/~m", "").Get("reason").Str
		return strings.Contains(reason, "1 writes bypassed") && strings.Contains(reason, "1 documents")
	})
	s.expect(proxy, "POST /_pplproxy/moves/~m/revert", "", "[state,serving]", `["following","upstream"]`)
	s.must(proxy, "PUT /w~/_doc/5?refresh", `{}`)
	s.expect(c.old, "GET /~*/_search?sort=_id", "", "hits.hits.#.[_id,_source.runs]", `[["1",2],["3",2],["4",2],["5",2]]`)
	s.must(c.old, "POST /.pplproxy-move-aside/_refresh", "")
	s.expect(c.old, "GET /.pplproxy-move-aside/_search?size=1000", "", s.expand(`hits.hits.#(_source.move=="~m")#._source.id`), `["stray"]`)
	s.awaitMove("following")
	s.must(proxy, "DELETE /_pplproxy/moves/~m", "")
	s.awaitEqual()
}

func (c clusters) moveRefusals(t *testing.T) {
	s := c.scene(t, "")
	refused := func(index, want string) {
		t.Helper()
		reply := s.proxy.Do(t, http.MethodPut, s.expand("/_pplproxy/moves/~m"), s.expand(`{"index":"`+index+`","to":"new"}`))
		if reply.Status/100 != 4 || !strings.Contains(reply.Body, s.expand(want)) {
			t.Errorf("%s: got %d %s, want %s", index, reply.Status, reply.Body, want)
		}
		s.expect(c.new, "GET /~*", "", "@keys", `["~taken"]`)
	}
	s.load(c.old, "~taken", `{"n":1}`, `{"n":2}`)
	s.load(c.new, "~taken", `{"k":"other"}`)
	s.load(c.old, "~fine", `{"n":1}`)
	s.must(c.old, "PUT /~partial", `{"mappings":{"_source":{"excludes":["secret"]}}}`)
	s.must(c.old, "PUT /~old", `{"settings":{"index.store.hybrid.mmap.extensions":["nvd"]}}`)
	s.must(c.old, "PUT /~fine,~partial/_alias/a~", "")
	refused("~partial", "secret")
	refused("~fine", "also stands for [~partial]")
	s.must(c.old, "DELETE /~fine,~partial/_alias/a~", "")
	refused("~fine,~taken", "is not a copy")
	refused("~absent*", "no index")
	s.must(c.old, "PUT /~unseen", `{"settings":{"hidden":true}}`)
	s.forget("/~unseen")
	refused("~un*", "it is hidden")
	if s.must(c.new, "GET /", "").Get("version.number").Str > "3" {
		refused("~fine,~old", "mmap.extensions")
	}
	s.expect(c.new, "GET /~taken/_doc/1", "", "_source.k", `"other"`)
}

// moveOntoACopy starts from what a remote reindex left, in another number of shards.
func (c clusters) moveOntoACopy(t *testing.T) {
	s := c.scene(t, "")
	var documents []string
	for n := range 3000 {
		documents = append(documents, fmt.Sprintf(`{"n":%d}`, n))
	}
	s.load(c.old, "~a", documents...)
	s.must(c.new, "POST /_reindex", `{"source":{"remote":{"host":"`+c.old.URL+`"},"index":"~a"},"dest":{"index":"~a"}}`)
	s.must(c.old, "POST /~a/_delete_by_query", `{"query":{"range":{"n":{"lt":100}}}}`)
	s.must(c.old, "PUT /~a/_doc/500", `{"n":-1}`)
	s.startMove()
	s.awaitEqual()
	s.expect(c.new, "GET /~a/_stats/indexing", "", "_all.primaries.indexing.[index_total,delete_total]", "[1,100]") // since it was reopened
	s.must(c.old, "POST /~a/_delete_by_query", `{"query":{"terms":{"n":[-1,107,1900,1901,2999]}}}`)
	s.awaitEqual()
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/switch", "")
	s.must(s.proxy.Endpoint, "DELETE /~a/_doc/700", "")
	s.awaitEqual()
}

func (c clusters) moveAStream(t *testing.T) {
	s := c.scene(t, "")
	s.forget("/_data_stream/~logs", "/_index_template/~*")
	s.must(c.old, "PUT /_index_template/~logs", `{"index_patterns":["~logs"],"data_stream":{},"template":{"mappings":{"properties":{"n":{"type":"long"}}}}}`)
	n := 0
	write := func(at harness.Endpoint) {
		n++
		s.must(at, "POST /~logs/_doc?refresh", fmt.Sprintf(`{"@timestamp":"2026-01-01","n":%d}`, n))
	}
	for range 3 {
		write(c.old)
		s.must(c.old, "POST /~logs/_rollover", "")
	}
	s.must(c.old, "DELETE /.ds-~logs-000001", "")
	s.startMove()
	write(c.old)
	s.must(c.old, "POST /~logs/_rollover", "")
	write(s.proxy.Endpoint)
	s.must(c.old, "POST /~logs/_update_by_query?q=n:2", `{"script":"ctx._source.n = 20"}`)
	s.must(c.old, "POST /~logs/_delete_by_query?q=n:3", "{}")
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/switch", "")
	write(s.proxy.Endpoint)
	s.rows("source=~logs | sort n | fields n", "[[4],[5],[6],[20]]")
	s.expect(c.new, "GET /_data_stream/~logs", "", "data_streams.0.indices.#.index_name", `[".ds-~logs-000002",".ds-~logs-000003",".ds-~logs-000004",".ds-~logs-000005"]`)
	s.awaitEqual()
}

func (c clusters) moveATable(t *testing.T) {
	s := c.scene(t, "tables: ['~*']\n")
	proxy := s.proxy.Endpoint
	s.must(proxy, "PUT /~t", `{"settings":{"table.primary-key":"k","table.merge-engine":"version","table.merge-engine.version.column":"v"},
		"mappings":{"properties":{"k":{"type":"keyword"},"v":{"type":"long"}}}}`)
	s.must(proxy, "POST /~t/_doc", `{"k":"a","v":5}`)
	s.startMove()
	s.must(proxy, "POST /_pplproxy/moves/~m/switch", "")
	s.expect(proxy, "POST /~t/_doc?refresh", `{"k":"a","v":4}`, "result", `"noop"`)
	s.expect(proxy, "POST /~t/_doc?refresh", `{"k":"b","v":1}`, "result", `"created"`)
	s.rows("source=~t | sort k | fields k, v", `[["a",5],["b",1]]`)
	s.awaitEqual()
}

func (c clusters) moveDeletedKeys(t *testing.T) {
	s := c.scene(t, "tables: ['~*']\n")
	proxy, engines := s.proxy.Endpoint, []string{"version", "aggregate"}
	for _, engine := range engines {
		s.must(proxy, "PUT /~"+engine, `{"settings":{"table.primary-key":"k","table.merge-engine":"`+engine+`","table.merge-engine.version.column":"v",
			"table.delete.column":"gone","table.delete.value":"true"},"mappings":{"properties":{"k":{"type":"keyword"},"v":{"type":"long"},"gone":{"type":"boolean"}}}}`)
		s.must(proxy, "POST /~"+engine+"/_doc", `{"k":"a","v":5}`)
	}
	s.startMove()
	for _, engine := range engines {
		s.must(proxy, "POST /~"+engine+"/_doc", `{"k":"a","v":10,"gone":true}`)
	}
	s.awaitEqual()
	s.must(proxy, "POST /_pplproxy/moves/~m/switch", "")
	for _, engine := range engines {
		s.expect(proxy, "POST /~"+engine+"/_doc", `{"k":"a","v":8}`, "result", `"noop"`)
		s.expect(proxy, "POST /~"+engine+"/_doc", `{"k":"a","v":11}`, "result", `"created"`)
	}
}

func (c clusters) moveFromAWipedCluster(t *testing.T) {
	s := c.scene(t, "")
	s.load(c.old, "~a", `{"n":1}`)
	s.startMove()
	s.must(c.old, "DELETE /.pplproxy-moves,~a", "")
	if reason := s.awaitMove("failed").Get("reason").Str; !strings.Contains(reason, "has lost") {
		t.Errorf("got %s", reason)
	}
	s.expect(c.new, "GET /~a/_doc/1", "", "found", "true")
}

// moveAShrunkIndex follows a shard in which several documents have each sequence number.
func (c clusters) moveAShrunkIndex(t *testing.T) {
	s := c.scene(t, "")
	c.old.Load(t, s.expand("~wide"), 7, `{}`, slices.Repeat([]string{`{"n":1}`}, 3000))
	s.must(c.old, "PUT /~wide/_block/write", "")
	s.must(c.old, "POST /~wide/_shrink/~a", `{"settings":{"index.number_of_shards":1,"index.number_of_replicas":0,"index.blocks.write":null}}`)
	s.must(c.old, "GET /_cluster/health/~a?wait_for_status=green", "")
	s.must(c.old, "DELETE /~wide", "")
	s.startMove()
	s.awaitEqual()
	for _, id := range []string{"1", "2", "250", "2999"} {
		s.must(c.old, "DELETE /~a/_doc/"+id, "")
		s.awaitEqual()
	}
}
