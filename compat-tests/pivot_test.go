package compat

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestAPivotFromTextPushesItsKeys(t *testing.T) {
	node := harness.Node(t)
	prefix := node.Prefix(t)
	flows := []string{`{"id": -1, "peer": "2001:db8::1"}`, `{"id": -2}`}
	for i := range 1500 {
		flows = append(flows, fmt.Sprintf(`{"id": %d, "peer": "10.0.%d.%d"}`, i, i/256, i%256))
	}
	node.Load(t, prefix+"flows", 1, `{"properties": {"id": {"type": "integer"}, "peer": {"type": "ip"}}}`, flows)
	node.Load(t, prefix+"alerts", 1, `{"properties": {"from": {"type": "keyword"}, "line": {"type": "text"}, "flow": {"type": "keyword"}}}`, []string{
		`{"from": "10.0.0.7", "line": "src=10.0.0.7 denied", "flow": "007"}`, `{"from": "::ffff:10.0.1.0", "line": "src=5", "flow": "8.0"}`,
		`{"from": "2001:DB8:0::1", "flow": "8.5"}`, `{"from": "unknown", "line": "src=nobody", "flow": "none"}`, `{"from": "10.0.0.0/8"}`,
	})
	target, _ := url.Parse(node.URL)
	meter := &searchMeter{forward: httputil.NewSingleHostReverseProxy(target)}
	metered := httptest.NewServer(meter)
	defer metered.Close()
	proxy := harness.StartProxy(t, metered.URL, "").Uncached() // the replies are measured
	ask := func(query, want string, params ...string) (bytes int64) {
		query = strings.ReplaceAll(query, "~", prefix)
		if reply := proxy.PPL(t, query, params...); reply.Get("datarows|@ugly").Raw != want {
			t.Errorf("%s %v: got %.600s, want %s", query, params, reply.Body, want)
		}
		return meter.bytes.Swap(0)
	}
	const matched = "[[-1],[7],[256]]"
	for query, want := range map[string]string{
		"source=~flows | join left=f right=a on f.peer = a.`from` ~alerts | fields id":                               matched,
		"source=~alerts | join left=a right=f on f.peer = a.`from` ~flows | sort id | fields id":                     matched,
		"source=~alerts | lookup ~flows peer as `from` | fields id":                                                  "[[7],[256],[-1],[null],[null]]",
		"source=~flows | where peer in [source=~alerts | fields `from`] | fields id":                                 matched,
		"source=~flows | where peer in [source=~alerts | extract field=line | fields src] | fields id":               "[[7]]",
		`source=~flows | where peer in [source=~alerts | rex field=line 'src=(?<src>\S+)' | fields src] | fields id`: "[[7]]",
		"source=~flows | where id in [source=~alerts | fields flow] | fields id":                                     "[[7],[8]]",
	} {
		if pushed, pulled := ask(query, want), ask(query, want, "pushdown=false"); pushed*10 > pulled {
			t.Errorf("%s moved %d bytes, and %d without pushdown", query, pushed, pulled)
		}
	}
	const unmatched = "source=~flows | left anti join left=f right=a on f.peer = a.`from` ~alerts | stats count()"
	ask(unmatched, "[[1499]]")
}
