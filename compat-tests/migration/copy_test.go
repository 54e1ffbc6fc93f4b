package migration

import (
	"strings"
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
