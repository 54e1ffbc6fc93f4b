package migration

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

// staleConditions has the copy give its first number to the newest version of a document.
func (c clusters) staleConditions(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	conditionOf := func(written harness.Reply) string {
		return "?if_seq_no=" + written.Get("_seq_no").Raw + "&if_primary_term=" + written.Get("_primary_term").Raw
	}
	s.must(c.old, "PUT /~a", `{"settings":{"number_of_replicas":0}}`)
	stale := conditionOf(s.must(proxy, "PUT /~a/_doc/1", `{"n":1}`))
	s.must(proxy, "PUT /~a/_doc/1", `{"n":2}`)
	s.startMove()
	s.must(proxy, "POST /_pplproxy/moves/~m/switch", "")
	s.expect(proxy, "GET /~a/_doc/1", "", "_seq_no", "0")
	s.expect(proxy, "PUT /~a/_doc/1"+stale, `{"n":-1}`, "status", "409")
	s.expect(proxy, "PUT /~a/_doc/1"+conditionOf(s.must(proxy, "GET /~a/_doc/1", "")), `{"n":3}`, "result", `"updated"`)
}

func (c clusters) throttledTasks(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	s.load(c.old, "~a", `{"n":1}`, `{"n":1}`, `{"n":1}`)
	s.startMove()
	const slowly = "wait_for_completion=false&requests_per_second=0.001"
	for api, request := range map[string][2]string{
		"_update_by_query": {"POST /~a/_update_by_query?scroll_size=1&" + slowly, `{"script":"ctx._source.n++"}`},
		"_reindex":         {"POST /_reindex?" + slowly, `{"source":{"index":"~a","size":1},"dest":{"index":"~b"}}`},
	} {
		task := s.must(proxy, request[0], request[1]).Get("task").Str
		refusal := s.proxy.Do(t, http.MethodPost, s.expand("/_pplproxy/moves/~m/switch?timeout=1s"), nil)
		if refusal.Status != http.StatusConflict || !strings.Contains(refusal.Body, task) {
			t.Errorf("a switch beside %s: got %d %s", api, refusal.Status, refusal.Body)
		}
		s.must(c.old, "POST /"+api+"/"+task+"/_rethrottle?requests_per_second=-1", "")
		s.must(c.old, "GET /_tasks/"+task+"?wait_for_completion", "")
	}
	s.must(proxy, "POST /_pplproxy/moves/~m/switch", "")
	s.rows("source=~a | stats sum(n)", "[[6]]")
	s.rows("source=~b | stats count()", "[[3]]")
}

func (c clusters) ownBlocks(t *testing.T) {
	s := c.scene(t, "")
	proxy := s.proxy.Endpoint
	blocks := []string{"write", "read_only", "read_only_allow_delete"}
	t.Cleanup(func() {
		for _, node := range []harness.Endpoint{c.old, c.new} {
			node.Do(t, http.MethodPut, s.expand("/~*/_settings"), `{"index.blocks.read_only":null}`)
		}
	})
	s.must(c.old, "PUT /~free/_doc/1", "{}")
	for _, block := range blocks {
		s.must(c.old, "PUT /~"+block+"/_doc/1", "{}")
		s.must(c.old, "PUT /~"+block+"/_settings", `{"index.blocks.`+block+`":true}`)
	}
	expectBlocks := func() {
		t.Helper()
		s.expect(proxy, "GET /~*/_count?q=_id:1", "", "count", "4")
		s.must(proxy, "PUT /~free/_doc/2", "{}")
		for _, block := range blocks[:2] { // a cluster lifts that of a full disk by itself
			s.expect(proxy, "GET /~"+block+"/_settings", "", "*.settings.index.blocks", `{"`+block+`":"true"}`)
			s.expect(proxy, "PUT /~"+block+"/_doc/2", "{}", "error.type", `"cluster_block_exception"`)
		}
	}
	s.startMove()
	s.must(proxy, "POST /_pplproxy/moves/~m/switch", "")
	expectBlocks()
	s.must(proxy, "PUT /~write/_settings", `{"index.blocks.write":null}`)
	s.must(proxy, "PUT /~write/_doc/3", "{}")
	s.must(proxy, "PUT /~write/_settings", `{"index.blocks.write":true}`)
	s.must(proxy, "POST /_pplproxy/moves/~m/revert", "")
	expectBlocks()
	s.expect(proxy, "GET /~write/_doc/3", "", "found", "true")
	s.must(proxy, "DELETE /_pplproxy/moves/~m", "")
	s.expect(c.new, "GET /~free/_settings", "", "*.settings.index.[blocks,routing]", "[]")
}

func (c clusters) clashingStarts(t *testing.T) {
	s := c.scene(t, "", "--cluster", "same="+strings.Replace(c.old.URL, "127.0.0.1", "localhost", 1))
	s.load(c.old, "~a", `{"n":1}`)
	refusal := s.expect(s.proxy.Endpoint, "PUT /_pplproxy/moves/~m", `{"index":"~*","to":"same"}`, "status", "400")
	if !strings.Contains(refusal.Body, "two names for one cluster") {
		t.Errorf("got %s", refusal.Body)
	}

	var starts sync.WaitGroup
	statuses := make([]int, 4)
	for i := range statuses {
		starts.Go(func() {
			reply, _ := s.proxy.Try(http.MethodPut, s.expand(fmt.Sprint("/_pplproxy/moves/~m", i)), s.expand(`{"index":"~*","to":"new"}`))
			statuses[i] = reply.Status
		})
	}
	starts.Wait()
	if all := fmt.Sprint(statuses); strings.Count(all, "200") != 1 || strings.Count(all, "409") != 3 {
		t.Errorf("four starts at once got %s", all)
	}
	s.awaitEqual()
}
