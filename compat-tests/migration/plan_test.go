package migration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// inventory is what a plan must leave as it was.
func (s *scene) inventory() (all string) {
	for _, node := range []harness.Endpoint{s.old, s.new} {
		all += s.must(node, "GET /_cat/indices/~*,.pplproxy-plan*?expand_wildcards=all&h=index,uuid,status&s=index", "").Body
		all += s.must(node, "GET /_cat/templates?h=name&s=name", "").Body
		all += node.Do(s.t, http.MethodGet, "/_ingest/pipeline", nil).Get("@keys.#").Raw
	}
	return all
}

func (c clusters) planObstacles(t *testing.T) {
	s := c.scene(t, "")
	s.forget("/_ingest/pipeline/~*", "/_index_template/~*")
	s.load(c.old, "~fine", `{"k":"1"}`, `{"k":"two"}`)
	s.must(c.old, "PUT /~partial", `{"mappings":{"_source":{"excludes":["secret"]}}}`)
	s.must(c.old, "PUT /~closed", "")
	s.must(c.old, "POST /~closed/_close", "")
	s.must(c.old, "PUT /~outside", "")
	s.must(c.old, "PUT /~fine,~outside/_alias/a~", "")
	s.must(c.old, "PUT /_index_template/~t", `{"index_patterns":["~fine*"]}`)
	s.must(c.old, "PUT /_ingest/pipeline/~p", `{"processors":[]}`)
	s.must(c.new, "PUT /_ingest/pipeline/~p", `{"processors":[{"set":{"field":"a","value":1}}]}`)
	before := s.inventory()
	plan := func(index string, flags ...string) (string, int) {
		command := []string{"move", "plan", "--url", s.proxy.URL, "--index", s.expand(index), "--to", "new"}
		stdout, stderr, code := pplproxy(t, append(command, flags...)...)
		return strings.ReplaceAll(stdout+stderr, s.prefix, "~"), code
	}

	output, code := plan("~fine,~partial,~closed", "--format", "json",
		"--settings", `{"no_such":1,"analysis.filter.s":{"type":"stop","stopwords_path":"absent.txt"}}`,
		"--mappings", `{"properties":{"a":{"type":"flattened"},"b":{"type":"keyword","colour":"red"}}}`)
	for mention, stops := range map[string]string{
		"it is closed": "start", "[secret] is excluded": "start", "also stands for [~outside]": "start", "[index.no_such]": "start",
		"[index.analysis.filter.s]": "start", "the field [a]": "start", "the field [b]": "start", "another pipeline named [~p]": "switch",
	} {
		found := gjson.Get(output, fmt.Sprintf(`obstacles.#(problem%%"*%s*")`, mention))
		if found.Get("stops").Str != stops || found.Get("remedy").Str == "" {
			t.Errorf("no obstacle to the %s has %s", stops, mention)
		}
	}
	if code != 1 || gjson.Get(output, "obstacles.#").Int() != 8 || !strings.Contains(gjson.Get(output, "left_to_you").Raw, "absent.txt") {
		t.Errorf("exit code %d: %s", code, output)
	}

	output, code = plan("~fine,~outside", "--mappings", `{"properties":{"k":{"type":"long"}}}`)
	for _, mention := range []string{"Estimated time", "index template [~t]", "Rejected: 1 of the 2", "'two'", "a~", "The move can start"} {
		if code != 0 || !strings.Contains(output, mention) {
			t.Errorf("exit code %d, or no %q: %s", code, mention, output)
		}
	}
	if after := s.inventory(); after != before {
		t.Errorf("the clusters had\n%s\nand have\n%s", before, after)
	}
}

// planRequests counts those for 2 indices and for 12, each with a field of its own.
func (c clusters) planRequests(t *testing.T) {
	prefix := c.prefix(t)
	target, _ := url.Parse(c.new.URL)
	var requests atomic.Int64
	counter := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(target); r.In.Header.Get("Authorization") != "" || strings.Contains(r.In.URL.Path, prefix) || r.In.Method != http.MethodGet {
			requests.Add(1)
		}
	}})
	defer counter.Close()
	proxy := harness.StartProxy(t, counter.URL, "")
	counted := func(from, to int) int64 {
		for n := from; n < to; n++ {
			c.new.Must(t, http.MethodPut, fmt.Sprintf("/%s%d/_doc/%[2]d", prefix, n), fmt.Sprintf(`{"code":"x","f%d":1}`, n))
		}
		requests.Store(0)
		plan := proxy.Must(t, http.MethodPut, "/_pplproxy/moves/m?dry_run&timeout=5m",
			`{"index":"`+prefix+`*","to":"upstream","mappings":{"properties":{"code":{"type":"long"}}}}`)
		if got := plan.Get("[can_start,documents,rejected.#]").Raw; got != fmt.Sprintf("[true,%d,%[1]d]", to) {
			t.Errorf("%s: %s", got, plan.Body)
		}
		return requests.Load()
	}
	if few, many := counted(0, 2), counted(2, 12); many >= few+10 {
		t.Errorf("a plan took %d requests for 2 indices, and %d for 12", few, many)
	}
}
