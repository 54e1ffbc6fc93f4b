package compat

import (
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestOnlyRelevanceIsPushedWithPushdownOff(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "notes"
	node.Load(t, index, 1, "", []string{`{"n": 1, "note": "disk full"}`, `{"n": 2, "note": "disk fine"}`, `{"n": 3, "note": "fan"}`})
	proxy, query := harness.StartProxy(t, node.URL, ""), "source="+index+" | where match(note, 'disk') and n > 1 | fields n"
	if pushed := proxy.Explain(t, query, "pushdown=false").Get("pplproxy.pushed").Raw; pushed != `["relevanceIntoScan"]` {
		t.Errorf("the rules are %s", pushed)
	}
	if got := proxy.PPL(t, query, "pushdown=false"); got.Get("datarows").Raw != "[[2]]" {
		t.Errorf("got %s, want the second row", got.Body)
	}
}
