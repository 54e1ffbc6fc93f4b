package migration

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

// verifyPastASearchPipeline has sides that their default search pipeline makes look alike.
func (c clusters) verifyPastASearchPipeline(t *testing.T) {
	s := &scene{clusters: c, t: t, prefix: c.prefix(t)}
	s.forget("/_search/pipeline/~few")
	s.load(c.old, "~a", `{"n":1}`, `{"n":2 /* } " */}`, `{"n":3}`)
	s.load(c.new, "~a", `{"n":1}`, `{"n":2}`, `{"n":4}`)
	for _, node := range []harness.Endpoint{c.old, c.new} {
		s.must(node, "PUT /_search/pipeline/~few", `{"request_processors":[{"filter_query":{"query":{"term":{"n":1}}}}]}`)
		s.must(node, "PUT /~a/_settings", `{"index.search.default_pipeline":"~few"}`)
	}
	stdout, stderr, _ := pplproxy(t, "verify", "--from", c.old.URL, "--to", c.new.URL, s.prefix+"a")
	if stdout != s.expand("different\t~a\t3\n") || !strings.Contains(stderr, "2 equal") {
		t.Errorf("got %s%s", stdout, stderr)
	}
}

func (s *scene) turn(action string) {
	s.t.Helper()
	if action == "revert" {
		s.awaitMove("switched")
	}
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/"+action, "")
}

func (s *scene) refusedTurn(action string, mentions ...string) {
	s.t.Helper()
	reply := s.proxy.Do(s.t, http.MethodPost, s.expand("/_pplproxy/moves/~m/"+action), nil)
	for _, text := range mentions {
		if reply.Status != http.StatusConflict || !strings.Contains(reply.Body, s.expand(text)) {
			s.t.Fatalf("%s gives %d %s, want a refusal with %s", action, reply.Status, reply.Body, text)
		}
	}
}

// None of these definitions is named by an index or a template.
func (c clusters) copyWhatRequestsName(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	s.forget("/_ingest/pipeline/~*", "/_search/pipeline/~*", "/_scripts/~add", "/_scripts/~find")
	setting := func(text string) string { return `{"processors":[{"set":{"field":"k","value":"` + text + `"}}]}` }
	s.load(c.old, "~a", `{"n":1}`)
	s.must(c.old, "PUT /_ingest/pipeline/~syslog", setting("old"))
	s.must(c.old, "PUT /_search/pipeline/~two", `{"request_processors":[{"filter_query":{"query":{"term":{"n":2}}}}]}`)
	s.must(c.old, "PUT /_scripts/~add", `{"script":{"lang":"painless","source":"ctx._source.n += 1"}}`)
	s.must(c.old, "PUT /_scripts/~find", `{"script":{"lang":"mustache","source":{"query":{"term":{"k":"{{k}}"}}}}}`)
	s.must(c.old, "PUT /_ingest/pipeline/~theirs", setting("old"))
	s.must(c.new, "PUT /_ingest/pipeline/~theirs", setting("new"))
	s.startMove()
	s.refusedTurn("switch", "another pipeline named [~theirs]", "ignore=~theirs")
	s.turn("switch?ignore=~their*")
	s.expect(c.new, "GET /_ingest/pipeline/~theirs", "", "*.processors.0.set.value", `"new"`)
	s.must(c.new, "DELETE /_ingest/pipeline/~theirs", "")
	s.must(proxy, "POST /_bulk", `{"index":{"_index":"~a","_id":"2","pipeline":"~syslog"}}`+"\n{}\n")
	s.must(proxy, "POST /~a/_update/1?refresh", `{"script":{"id":"~add"}}`)
	s.must(proxy, "POST /~a/_refresh", "")
	s.expect(proxy, "GET /~a/_search?search_pipeline=~two", "", "hits.hits.#._id", `["1"]`)
	s.expect(proxy, "POST /~a/_search/template", `{"id":"~find","params":{"k":"old"}}`, "hits.hits.#._id", `["2"]`)

	// What only the serving side has changed since is brought over.
	s.must(c.new, "PUT /_ingest/pipeline/~syslog", setting("newer"))
	s.turn("revert")
	s.must(proxy, "PUT /~a/_doc/3?pipeline=~syslog", "{}")
	s.expect(c.old, "GET /~a/_doc/3", "", "_source.k", `"newer"`)
}

func (c clusters) copyRedirectingPipelines(t *testing.T) {
	s := c.scene(t, "")
	s.forget("/_ingest/pipeline/~*", "/x~", "/_index_template/x~")
	redirect := func(name, processor string) {
		s.must(c.old, "PUT /_ingest/pipeline/~"+name, `{"processors":[`+processor+`]}`)
	}
	redirect("outer", `{"pipeline":{"name":"~inner"}}`)
	s.must(c.old, "PUT /~a", `{"settings":{"default_pipeline":"~outer"}}`)
	s.startMove()
	for _, processor := range []string{
		`{"set":{"field":"_index","value":"elsewhere-{{k}}"}}`, `{"script":{"source":"ctx['_index'] = ctx.k"}}`,
		`{"fail":{"message":"no","on_failure":[{"set":{"field":"_index","value":"failed-{{_index}}"}}]}}`,
	} {
		redirect("inner", processor)
		s.refusedTurn("switch", "[~inner] may send documents from [~a]")
	}
	redirect("inner", `{"set":{"field":"_index","value":"{{_index}}-{{k}}"}}`)
	redirect("daily", `{"date_index_name":{"field":"at","index_name_prefix":"~day-","date_rounding":"d"}}`)
	s.must(c.old, "PUT /x~", `{"settings":{"default_pipeline":"~daily"}}`)
	s.refusedTurn("switch", "[~daily] may send documents from [x~] to [~day-*]")
	s.must(c.old, "DELETE /x~", "")
	s.must(c.old, "PUT /_index_template/x~", `{"index_patterns":["x~*"],"template":{"settings":{"default_pipeline":"~daily"}}}`)
	s.refusedTurn("switch", "from [x~*]")
	s.must(c.old, "DELETE /_index_template/x~", "")
	s.turn("switch")
	s.expect(s.proxy.Endpoint, "POST /~a/_doc", `{"k":"b"}`, "_index", `"~a-b"`)
}

// copyBytes also has a search pipeline that hides and renames, and an ingest pipeline that would run twice.
func (c clusters) copyBytes(t *testing.T) {
	s := c.scene(t, "")
	s.forget("/_ingest/pipeline/~*", "/_search/pipeline/~*")
	sources := []string{
		`{"n": 1.50,  "url":"http://a/*b*/"}`, `{"n":2 /* } " ,"sort":[1] */}`, "\uFEFF" + `{"n":3}`, `{"n":4} // the end`,
		"{\n  // a line\n  \"n\": 5\n}", "{\r\n\t\"n\": 6\r\n}",
	}
	s.must(c.old, "PUT /~a", `{"settings":{"number_of_shards":1}}`)
	s.must(c.new, "PUT /~a", `{"settings":{"number_of_shards":2}}`)
	for id, source := range sources {
		s.must(c.old, fmt.Sprintf("PUT /~a/_doc/%d?routing=r&version=%d&version_type=external", id, id+10), source)
	}
	s.must(c.old, "PUT /_ingest/pipeline/~mark", `{"processors":[{"set":{"field":"ran","value":true}}]}`)
	s.must(c.old, "PUT /_search/pipeline/~few", `{"request_processors":[{"filter_query":{"query":{"range":{"n":{"lt":3}}}}}],
		"response_processors":[{"rename_field":{"field":"n","target_field":"m"}}]}`)
	s.must(c.old, "PUT /~a/_settings",
		`{"index.search.default_pipeline":"~few","index.default_pipeline":"~mark","index.final_pipeline":"~mark"}`)
	s.startMove()
	for id, source := range sources {
		if got := s.must(c.new, fmt.Sprintf("GET /~a/_source/%d?routing=r", id), "").Body; got != source {
			t.Errorf("the copy has %q, want %q", got, source)
		}
	}
	s.expect(c.new, "GET /~a/_doc/4?routing=r&stored_fields=_routing", "", "[_version,_routing]", `[14,"r"]`)
	s.must(c.old, "DELETE /~a/_doc/4?routing=r", "")
	s.turn("switch")
	s.expect(c.new, "GET /~a/_doc/4?routing=r", "", "found", "false")
}

func (c clusters) copySpecialIndices(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	t.Cleanup(func() {
		for _, node := range []harness.Endpoint{c.old, c.new} {
			node.Do(t, http.MethodPut, s.expand("/~*/_settings"), `{"index.blocks.read_only":null}`)
		}
	})
	s.must(c.old, "PUT /~append", `{"settings":{"append_only.enabled":true}}`)
	s.must(c.old, "POST /~append/_doc", `{"n":1}`)
	s.must(c.old, "PUT /"+url.PathEscape(s.expand("<~day-{now/d}-000001>")), "")
	blocks := []string{"read_only", "write", "read_only_allow_delete"}
	for _, block := range blocks {
		s.load(c.old, "~"+block, `{"n":1}`, `{"n":2}`)
		s.must(c.old, "PUT /~"+block+"/_settings", `{"index.blocks.`+block+`":true}`)
	}
	s.startMove()
	s.turn("switch")
	for _, block := range blocks[:2] {
		s.expect(proxy, "POST /~"+block+"/_doc", "{}", "error.type", `"cluster_block_exception"`)
	}
	s.expect(c.new, "GET /~day*/_settings", "", "*.settings.index.routing.allocation.exclude.pplproxy_created_as", `"<~day-{now/d}-000001>"`)
	s.expect(proxy, "PUT /~append/_doc/1", "{}", "error.type", `"validation_exception"`)
	s.must(proxy, "POST /~append/_doc", `{"n":2}`)
	s.turn("revert")
	s.must(proxy, "POST /~append/_doc", `{"n":3}`)
	s.awaitEqual()
	s.rows("source=~append | sort n | fields n", "[[1],[2],[3]]")
}

func (c clusters) copyAChangedStream(t *testing.T) {
	s := c.scene(t, "")
	s.forget("/_data_stream/~logs", "/_index_template/~*")
	generation := func(at harness.Endpoint, first bool, kind, code string) {
		s.must(at, "PUT /_index_template/~logs",
			`{"index_patterns":["~logs"],"data_stream":{},"template":{"mappings":{"properties":{"code":{"type":"`+kind+`"}}}}}`)
		if !first {
			s.must(at, "POST /~logs/_rollover", "")
		}
		s.must(at, "POST /~logs/_doc", `{"@timestamp":"2026-01-01","code":`+code+`}`)
	}
	types := func(at harness.Endpoint, want string) {
		t.Helper()
		var got []string
		for generation := 1; generation <= strings.Count(want, " ")+1; generation++ {
			got = append(got, s.must(at, fmt.Sprintf("GET /.ds-~logs-%06d/_mapping", generation), "").Get("*.mappings.properties.code.type").Str)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the generations have %v, want %s", got, want)
		}
		if left := at.Must(t, http.MethodGet, "/_cat/templates", nil).Body; strings.Contains(left, "pplproxy-copy") {
			t.Errorf("a template is left: %s", left)
		}
	}
	generation(c.old, true, "keyword", `"E1"`)
	generation(c.old, false, "ip", `"10.0.0.1"`)
	generation(c.old, false, "long", "7")
	s.startMove()
	s.turn("switch")
	types(c.new, "keyword ip long")
	generation(c.new, false, "boolean", "true")
	generation(c.new, false, "double", "1.5")
	s.turn("revert")
	types(c.old, "keyword ip long boolean double")
	s.awaitEqual()
}

func (c clusters) copyStaticSettings(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	s.load(c.old, "~a", `{"n":1}`)
	s.startMove()
	s.turn("switch")
	s.must(c.new, "POST /~a/_close", "")
	s.must(c.new, "PUT /~a/_settings", `{"index.codec":"best_compression","index.analysis.analyzer.stems.type":"english"}`)
	s.must(c.new, "POST /~a/_open", "")
	s.must(c.new, "PUT /~a/_mapping", `{"properties":{"text":{"type":"text","analyzer":"stems"}}}`)
	// An older cluster does not know this one.
	const newer = `"index.periodic_flush_interval":"1h"`
	s.must(c.new, "PUT /~a/_settings", "{"+newer+"}")
	s.must(c.new, "PUT /~b", `{"settings":{`+newer+`}}`)
	s.must(proxy, "PUT /~a/_doc/2", `{"text":"running"}`)
	s.must(proxy, "PUT /~b/_doc/1", `{}`)
	s.turn("revert")
	s.expect(c.old, "GET /~a/_count?q=text:run", "", "count", "1")
	s.awaitEqual()
	s.turn("switch")
}

// copyTombstones has deletes from before the move, and clusters that forget their own.
func (c clusters) copyTombstones(t *testing.T) {
	s := c.scene(t, "tables: ['~*']\n")
	proxy := s.proxy.Endpoint
	write := func(row, want string) {
		t.Helper()
		for _, engine := range []string{"version", "aggregate"} {
			if got := s.must(proxy, "POST /~"+engine+"/_doc", row).Get("result").Str; !strings.Contains(want, got) {
				t.Errorf("%s gives %s in the %s table, want %s", row, got, engine, want)
			}
		}
	}
	for _, engine := range []string{"version", "aggregate"} {
		s.must(proxy, "PUT /~"+engine, `{"settings":{"table.primary-key":"k","table.merge-engine":"`+engine+`",
			"table.merge-engine.version.column":"v","table.delete.column":"gone","table.delete.value":"true"},
			"mappings":{"properties":{"k":{"type":"keyword"},"v":{"type":"long"},"gone":{"type":"boolean"}}}}`)
	}
	write(`{"k":"early","v":10,"gone":true}`, "not_found or noop")
	write(`{"k":"tie","v":5}`, "created")
	write(`{"k":"last","v":5}`, "created")
	s.startMove()
	write(`{"k":"tie","v":5,"gone":true}`, "deleted")
	s.awaitEqual()
	write(`{"k":"last","v":10,"gone":true}`, "deleted")
	s.turn("switch")
	write(`{"k":"early","v":9}`, "noop")
	write(`{"k":"last","v":9}`, "noop")
	write(`{"k":"tie","v":5}`, "created")
	write(`{"k":"early","v":20,"gone":true}`, "not_found or noop")
	s.turn("revert")
	write(`{"k":"early","v":19}`, "noop")
	write(`{"k":"early","v":20}`, "created")
}

// copyLargeDocuments watches the size of the node's replies, from the first.
func (c clusters) copyLargeDocuments(t *testing.T) {
	var mutex sync.Mutex
	longest := 0
	node, _ := url.Parse(c.old.URL)
	watching := httputil.NewSingleHostReverseProxy(node)
	watching.ModifyResponse = func(reply *http.Response) error {
		body, err := io.ReadAll(reply.Body)
		reply.Body = io.NopCloser(bytes.NewReader(body))
		mutex.Lock()
		defer mutex.Unlock()
		longest = max(longest, len(body))
		return err
	}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Accept-Encoding", "identity")
		watching.ServeHTTP(w, r)
	}))
	t.Cleanup(relay.Close)
	s := clusters{old: harness.Endpoint{URL: relay.URL}, new: c.new}.scene(t, "")
	s.must(c.old, "PUT /~a", `{"settings":{"number_of_shards":1},"mappings":{"enabled":false}}`)
	s.must(c.old, "POST /~a/_bulk", strings.Repeat("{\"index\":{}}\n{}\n", 300))
	for range 8 {
		s.must(c.old, "POST /~a/_doc", `{"text":"`+strings.Repeat("x", 3<<20)+`"}`)
	}
	s.startMove()
	s.awaitEqual()
	mutex.Lock()
	defer mutex.Unlock()
	if longest < 3<<20 || longest > 10<<20 {
		t.Errorf("the longest reply has %d bytes", longest)
	}
}
