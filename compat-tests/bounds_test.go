package compat

import (
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestCappedValuesAreReadInOrder(t *testing.T) {
	node := harness.Node(t)
	prefix := node.Prefix(t)
	node.Load(t, prefix+"rows", 2, "", []string{`{"n": 2}`, `{"n": 1}`})
	proxy := harness.StartProxy(t, node.URL, "settings_index: "+prefix+"settings")
	proxy.Must(t, http.MethodPut, "/_plugins/_query/settings", `{"transient": {"plugins.ppl.values.max.limit": 1}}`)
	why := proxy.Explain(t, "source="+prefix+"rows | stats values(n)").Get("pplproxy.reads.0.why").Str
	if !strings.Contains(why, "read in order") {
		t.Errorf("the read is explained as %q", why)
	}
}

func TestJSONInAQueryHasADepthLimit(t *testing.T) {
	proxy, deep := harness.StartProxy(t, harness.Node(t).URL, ""), strings.Repeat("[", 2000)+strings.Repeat("]", 2000)
	if got := proxy.PPL(t, `makeresults format=json data='[{"a": `+deep+`}]'`); got.Status != http.StatusBadRequest {
		t.Errorf("makeresults gives %.200s, want a refusal", got.Body)
	}
	got := proxy.PPL(t, "makeresults | eval n = 0 | foreach mode=json_array '"+deep+"' [eval n = n + 1] | fields n")
	if got.Get("datarows").Raw != "[[0]]" {
		t.Errorf("foreach gives %.200s, want no item", got.Body)
	}
}
