package compat

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"pplproxy/compat-tests/harness"
)

// combiningData loads 3,000 events, each with one of 1,500 hosts in 150 racks, and
// returns what expands ~ in a query.
func combiningData(t *testing.T, node harness.Endpoint) (prefix string, expand func(string) string) {
	prefix = node.Prefix(t)
	var events, hosts []string
	for i := range 3000 {
		events = append(events, fmt.Sprintf(`{"id": %d, "host": %d}`, i, i%1500))
	}
	for i := range 1500 {
		hosts = append(hosts, fmt.Sprintf(`{"host": %d, "rack": %d, "parent": %d}`, i, i/10, i/2))
	}
	node.Load(t, prefix+"events", 1, "", events)
	node.Load(t, prefix+"hosts", 1, "", hosts)
	return prefix, strings.NewReplacer("~", prefix).Replace
}

// searchMeter forwards to a node, and counts the searches and the bytes of their replies.
type searchMeter struct {
	searches, bytes atomic.Int64
	forward         http.Handler
}

func (m *searchMeter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := httptest.NewRecorder()
	r.Header.Del("Accept-Encoding")
	m.forward.ServeHTTP(reply, r)
	if strings.HasSuffix(r.URL.Path, "/_search") {
		m.searches.Add(1)
		m.bytes.Add(int64(reply.Body.Len()))
	}
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

func TestCombining(t *testing.T) {
	node := harness.Node(t)
	prefix, expand := combiningData(t, node)
	target, _ := url.Parse(node.URL)
	meter := &searchMeter{forward: httputil.NewSingleHostReverseProxy(target)}
	metered := httptest.NewServer(meter)
	defer metered.Close()
	t.Setenv("PPLPROXY_SETTINGS_INDEX", prefix+"settings")
	proxy := harness.StartProxy(t, metered.URL, "").Uncached() // the searches are counted
	ask := func(t *testing.T, query, want string, params ...string) (reply harness.Reply, searches, bytes int64) {
		t.Helper()
		if reply = proxy.PPL(t, expand(query), params...); reply.Get("datarows|@ugly").Raw != want {
			t.Errorf("%s %v: got %.600s, want %s", query, params, reply.Body, want)
		}
		return reply, meter.searches.Swap(0), meter.bytes.Swap(0)
	}

	t.Run("the large side is not pulled", func(t *testing.T) {
		for query, want := range map[string]string{
			"source=~events | join host [source=~hosts | where rack = 7] | sort id | head 2 | fields id":                "[[70],[71]]",
			"source=~events | where id = 1570 | lookup ~hosts host | fields rack":                                       "[[7]]",
			"source=~events | lookup ~hosts host | sort - id | head 1 | fields rack":                                    "[[149]]",
			"source=~events | lookup ~hosts host | where rack = 7 | stats count()":                                      "[[20]]",
			"source=~events | where host in [source=~hosts | where rack = 7 | fields host] | stats count()":             "[[20]]",
			"source=~events | where id > 2 * [source=~hosts | stats max(host)] | fields id":                             "[[2999]]",
			"source=~events | eval k = 1 | join k [source=~hosts | head 2 | eval k = 1] | stats count() by parent":      "[[6000,0]]",
			"graphlookup ~hosts start=9 edge=parent-->host maxDepth=2 as up | eval n = array_length(up) | fields n":     "[[3]]",
			"source=~events as e | where not exists [source=~hosts | where host = e.host and rack = 0] | stats count()": "[[2980]]",
		} {
			_, _, pushed := ask(t, query, want)
			if _, _, pulled := ask(t, query, want, "pushdown=false"); pushed*10 > pulled {
				t.Errorf("%s moved %d bytes, and %d without pushdown", query, pushed, pulled)
			}
		}
	})

	t.Run("a correlated search is sent once", func(t *testing.T) {
		const query = "source=~hosts as h | eval n = [source=~events | where host = h.host | stats count()] | stats sum(n)"
		if _, searches, _ := ask(t, query, "[[3000]]"); searches > 20 {
			t.Errorf("%d searches for 1,500 outer rows", searches)
		}
	})

	t.Run("explain shows what each source must supply", func(t *testing.T) {
		got := proxy.Explain(t, expand("source=~events | join host [source=~hosts | where rack > 1] | fields par*")).Get("pplproxy.required|@ugly").Raw
		if want := expand(`[{"source":"~events","fields":["host","par*"]},{"source":"~hosts","fields":["host","rack","par*"]}]`); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})

	t.Run("settings", func(t *testing.T) {
		const sides = "source=~events | where id < 2 | %s join left=e right=h on e.host = h.host [source=~hosts | where host in (1, 2)] | fields id, h.host"
		for _, c := range []struct{ setting, query, want, warning string }{
			{`"plugins.calcite.all_join_types.allowed": true`, fmt.Sprintf(sides, "full"), "[[0,null],[1,1],[null,2]]", ""},
			{"", fmt.Sprintf(sides, "right"), "[[1,1],[null,2]]", ""},
			{"", "source=~events | head 3 | cross join [source=~hosts | head 4] | stats count()", "[[12]]", ""},
			{`"plugins.ppl.join.subsearch_maxout": 5`, "source=~events | join host ~hosts | stats count()", "[[10]]", "cut at 5 rows"},
			{`"plugins.ppl.subsearch.maxout": 3`, "source=~events | where host in [source=~hosts | fields host] | stats count()", "[[6]]", "cut at 3 rows"},
			{"", "source=~events as e | where exists [source=~hosts | where host = e.host and rack > 0] | stats min(id), count()", "[[10,6]]", "cut at 3 rows"},
			{`"plugins.ppl.syntax.legacy.preferred": false`, "source=~hosts | head 2 | join host [source=~events | where host < 2] | fields id", "[[0],[1]]", ""},
		} {
			if c.setting != "" {
				proxy.Must(t, http.MethodPut, "/_plugins/_query/settings", `{"transient": {`+c.setting+`}}`)
			}
			reply, _, _ := ask(t, c.query, c.want)
			if warnings := reply.Get("warnings").Raw; !strings.Contains(warnings, c.warning) || (warnings != "") != (c.warning != "") {
				t.Errorf("%s: warnings are %s, want %q", c.query, warnings, c.warning)
			}
		}
	})
}
