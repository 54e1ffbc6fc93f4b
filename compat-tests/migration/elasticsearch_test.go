package migration

import (
	"os"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// TestMoveFromElasticsearch plans a move to the scratch node, and goes there, back and there again under writers.
func TestMoveFromElasticsearch(t *testing.T) {
	address := os.Getenv("PPLPROXY_TEST_ELASTICSEARCH")
	if address == "" {
		t.Skip("run make test-elasticsearch")
	}
	c := clusters{old: harness.Endpoint{URL: address}, new: harness.Node(t)}
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	s.forget("/_index_template/~*", "/_component_template/~*", "/_ingest/pipeline/~*")
	// What the source knows depends on its version.
	lifecycle, remark, components := "", "", `"composed_of":["~base"]`
	version := s.must(c.old, "GET /_nodes/os", "").Get("nodes.*.version").Str
	if version > "7.17" {
		remark = `,"_meta":{"owner":"shop"}`
		components += `,"allow_auto_create":true`
	}
	if version > "8" {
		lifecycle = `,"lifecycle.origination_date":1,"mode":"standard"`
		components = `"composed_of":["~base","~base@custom"],"ignore_missing_component_templates":["~base@custom"],"deprecated":true`
	}
	s.must(c.old, "PUT /_ingest/pipeline/~stamp", `{"processors":[]`+remark+"}")
	s.must(c.old, "PUT /_component_template/~base", `{"template":{"settings":{"default_pipeline":"~stamp"`+lifecycle+`},`+codesAsText+"}}")
	s.must(c.old, "PUT /_index_template/~orders", `{"index_patterns":["~orders*"],`+components+"}")
	s.loadFirst(c.old, "~orders", `{"settings":{"number_of_shards":2},"aliases":{"w~":{}}}`)
	clients := s.keepCounting([]harness.Endpoint{proxy}, "~orders*", "~orders", "w~")

	const body = `{"index":"~orders*","to":"new","settings":{"number_of_shards":1}}`
	plan := s.expect(proxy, "PUT /_pplproxy/moves/~m?dry_run=true", body, `[can_start,obstacles.#(stops=="start")#]`, "[true,[]]")
	if !strings.Contains(plan.Get("copied").Raw, s.expand("[~stamp]")) || !plan.Get("estimate").Exists() {
		t.Errorf("the plan lacks the pipeline, or an estimate: %s", plan.Body)
	}
	s.startWith(body)
	for _, action := range []string{"switch", "revert", "switch"} {
		clients.goOn()
		s.patientTurn(action, "&ignore=*") // the scratch node may have others' pipelines
	}
	clients.goOn()
	clients.expectAll(c.new)
	s.awaitEqual()
	clients.expectAll(c.old)
}
