package reading

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

const eventFields = `{"properties": {"n": {"type": "long"}, "host": {"type": "keyword"}, "note": {"type": "text"}}}`

// events returns the documents from one number up to another, with more members.
func events(from, to int, more string) (lines []string) {
	for n := from; n < to; n++ {
		lines = append(lines, fmt.Sprintf(`{"n": %d, "host": "h%d", "note": "{\"id\": \"u%d\"}"%s}`, n, n%7, n, more))
	}
	return lines
}

// eventAnswers hold for events(0, documents).
var eventAnswers = [][2]string{
	{"streamstats count() as seen | stats max(seen), sum(n)", "[[60,1770]]"},
	{"stats count() by host | where host < 'h2'", `[[9,"h0"],[9,"h1"]]`},
	{"stats count() by host | head 1", `[[9,"h0"]]`},
	{"stats count(eval(n < 5)), max(n)", "[[5,59]]"},
	{"where host in ('h1', 'h2', 'h3') | stats count()", "[[27]]"},
	{"where n < 1 or n > 58 or host = 'h6' or (n > 20 and n < 23) | stats count()", "[[12]]"},
	{"sort - n | dedup 2 host | stats count(), min(n)", "[[14,46]]"},
	{"spath input=note path=id | where id = 'u7' | fields n", "[[7]]"},
	{"patterns note mode=aggregation | fields pattern_count", "[[60]]"},
}

// proxies are one that needs no pages for the events, and one that does.
type proxies [2]harness.Endpoint

func startProxies(t *testing.T, node harness.Endpoint) proxies {
	return proxies{harness.StartProxy(t, node.URL, "").Endpoint, harness.StartProxy(t, node.URL, "page_size: 7").Endpoint}
}

func (all proxies) expect(t *testing.T, query, rows string) {
	t.Helper()
	for i, proxy := range all {
		for _, mode := range []string{"pushdown=true", "pushdown=false"} {
			if reply := proxy.PPL(t, query, mode); reply.Get("datarows").Raw != rows {
				t.Errorf("%s (proxy %d, %s)\n got %.400s\nwant %s", query, i, mode, reply.Body, rows)
			}
		}
	}
}

func (all proxies) expectEvents(t *testing.T, source string) {
	t.Helper()
	for _, answer := range eventAnswers {
		all.expect(t, "source="+source+" | "+answer[0], answer[1])
	}
}

func TestUnusualIndices(t *testing.T) {
	node := harness.Node(t)
	all, prefix := startProxies(t, node), node.Prefix(t)

	t.Run("a shrunk shard repeats sequence numbers", func(t *testing.T) {
		node.Load(t, prefix+"wide", 3, eventFields, events(0, documents, ""))
		node.Resize(t, "_shrink", prefix+"wide", prefix+"shrunk", 1)
		all.expectEvents(t, prefix+"shrunk")
	})
	t.Run("an alias routes to shards that fall in one slice", func(t *testing.T) {
		index, routings := prefix+"routed", map[int64]int{}
		node.Load(t, index, 4, eventFields, nil)
		for routing := 0; len(routings) < 4; routing++ {
			routings[node.Must(t, http.MethodGet, fmt.Sprint("/", index, "/_search_shards?routing=", routing), nil).Get("shards.0.0.shard").Int()] = routing
		}
		var bulk strings.Builder
		for n, line := range events(0, 2*documents, "") {
			fmt.Fprintf(&bulk, "{\"index\": {\"routing\": \"%d\"}}\n%s\n", routings[int64(n%2*2+n/documents)], line)
		}
		node.Must(t, http.MethodPost, "/"+index+"/_bulk?refresh", bulk.String())
		node.Must(t, http.MethodPut, "/"+index+"/_alias/"+prefix+"even", map[string]string{"search_routing": fmt.Sprint(routings[0], ",", routings[2])})
		all.expectEvents(t, prefix+"even")
	})
	t.Run("documents have a _doc_count", func(t *testing.T) {
		node.Load(t, prefix+"rollup", 2, eventFields, events(0, documents, `, "_doc_count": 3`))
		all.expectEvents(t, prefix+"rollup")
	})
	t.Run("the index has low limits", func(t *testing.T) {
		index := prefix + "limited"
		node.Load(t, index, 2, eventFields, events(0, documents, ""))
		node.Must(t, http.MethodPut, "/"+index+"/_settings",
			`{"max_result_window": 5, "max_inner_result_window": 1, "max_terms_count": 2, "max_regex_length": 3, "max_docvalue_fields_search": 0}`)
		all.expectEvents(t, index)
		node.Must(t, http.MethodPut, "/"+index+"/_settings", `{"max_result_window": 1}`)
		all.expect(t, "source="+index+" | sort n | head 1 from 1 | fields n", "[[1]]")
		all.expect(t, "source="+index+" | where n < 4 | eventstats count() as seen | stats sum(seen)", "[[16]]")
		node.Must(t, http.MethodPut, "/"+index+"/_settings", `{"max_result_window": null, "max_slices_per_pit": 1}`)
		all.expect(t, "source="+index+" | "+eventAnswers[0][0], eventAnswers[0][1])
		exported := all[1].PPL(t, "source="+index+" | where n in (1, 2, 3) | sort n | fields n", "export=true", "format=csv")
		if exported.Body != "n\n1\n2\n3" {
			t.Errorf("the export is %q", exported.Body)
		}
	})
	t.Run("a keyword holds a JSON number", func(t *testing.T) {
		node.Load(t, prefix+"versions", 1, eventFields, []string{`{"n": 1, "host": 1.50}`, `{"n": 2, "host": 1.5}`, `{"n": 3, "host": 1e2}`})
		all.expect(t, "source="+prefix+"versions | stats count() by host", `[[1,"1.5"],[1,"1.50"],[1,"1e2"]]`)
		all.expect(t, "source="+prefix+"versions | where host = '1.50' | fields n, host", `[[1,"1.50"]]`)
	})
}
