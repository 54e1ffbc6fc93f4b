package grouping

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// asIfNear rules out the strategy that wins on a distant cluster, which a busy node seems to be.
const asIfNear = "without=collapse"

// tap relays to the node, and notes the kind of each search.
type tap struct {
	sync.Mutex
	searches []string
	// before, if set, sees each request first, and may answer it.
	before func(w http.ResponseWriter, kind string) (answered bool)
}

func kindOf(r *http.Request, body string) string {
	switch {
	case strings.Contains(body, `["none"]`): // the test of the right to close
		return ""
	case strings.HasSuffix(r.URL.Path, "/point_in_time"):
		return r.Method + " snapshot"
	case !strings.HasSuffix(r.URL.Path, "/_search"), strings.Contains(body, `"_doc_count"`):
		return ""
	case gjson.Get(body, "terminate_after").Exists(): // the check for masking, beside the search
		return ""
	case gjson.Get(body, "size").Int() > 0:
		return "hits"
	case strings.Contains(body, `"composite"`):
		return "composite"
	}
	return "buckets"
}

// tapped returns a proxy for 3,000 rows: 5 colours and 300 hosts.
func tapped(t *testing.T, config string) (x *tap, proxy harness.Endpoint, index string) {
	node := harness.Node(t)
	index = node.Prefix(t) + "rows"
	documents := make([]string, 3000)
	for i := range documents {
		documents[i] = fmt.Sprintf(`{"id": %d, "colour": "c%d", "host": "h%d", "at": %d}`, i, i%5, i%300, i*60_000)
	}
	node.Load(t, index, 1, `{"properties": {"colour": {"type": "keyword"}, "host": {"type": "keyword"}, "at": {"type": "date"}}}`, documents)
	target, _ := url.Parse(node.URL)
	x, relay := &tap{}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		kind := kindOf(r, string(body))
		x.Lock()
		if kind != "" {
			x.searches = append(x.searches, kind)
		}
		answered := x.before != nil && x.before(w, kind)
		x.Unlock()
		if !answered {
			relay.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return x, harness.StartProxy(t, server.URL, config).Uncached(), index // the searches are the subject
}

func (x *tap) taken() string {
	x.Lock()
	defer x.Unlock()
	searches := slices.Compact(x.searches)
	x.searches = nil
	return strings.Join(searches, ", ")
}

func (x *tap) intercept(before func(http.ResponseWriter, string) bool) {
	x.Lock()
	defer x.Unlock()
	x.before = before
}

// An answer is right even after a silent fall-back, so this looks at the requests.
func TestTheClusterDoesTheWork(t *testing.T) {
	x, proxy, index := tapped(t, "page_size: 150\n")
	reference := harness.StartProxy(t, harness.Node(t).URL, "")
	for _, c := range []struct{ query, searches string }{
		{"stats count(), sum(id), stddev_pop(id), max(host), dc(colour)", "buckets"},
		{"stats avg(id) by colour", "composite"},
		{"stats avg(id) by colour", "buckets"}, // now that its size is known
		{"stats count() by span(at, 1d), colour", "composite"},
		{"stats count() by span(at, 1d), colour", "buckets"},
		{"stats count() by host | head 5", "composite"},
		{"stats count() by host", "composite, POST snapshot, composite, DELETE snapshot"},
		{"top 3 host", "buckets"},
		{"dedup colour", "composite, POST snapshot, composite, hits, DELETE snapshot"},
		{"dedup colour", "POST snapshot, composite, hits, DELETE snapshot"},
		{"sort - at | dedup host | fields id", "composite, POST snapshot, composite, hits, DELETE snapshot"},
		{"sort - at | dedup host | head 10", "buckets, hits"}, // the first asks only for the extent of the times
	} {
		query := "source=" + index + " | " + c.query
		got := proxy.PPL(t, query, asIfNear)
		if searches := x.taken(); searches != c.searches {
			t.Errorf("%s sent %s, want %s", c.query, searches, c.searches)
		}
		if found := harness.Difference(got, reference.PPL(t, query, "pushdown=false"), true); found != "" {
			t.Errorf("%s differs: %s", c.query, found)
		}
	}
}

func TestDedupReadsOneSnapshot(t *testing.T) {
	x, proxy, index := tapped(t, "")
	x.intercept(func(_ http.ResponseWriter, kind string) bool {
		if kind == "hits" { // after the winners were found, before they are read
			_, _ = harness.Node(t).Try(http.MethodDelete, "/"+index+"/_doc/1?refresh=true", nil)
		}
		return false
	})
	query := "source=" + index + " | dedup colour | stats list(id)"
	for _, want := range []string{`[[["0","1","2","3","4"]]]`, `[[["1","2","3","4","5"]]]`} {
		if got := proxy.PPL(t, query, asIfNear); got.Get("datarows").Raw != want {
			t.Errorf("got %s, want %s", got.Body, want)
		}
	}
}

func TestSnapshotsMayBeRefused(t *testing.T) {
	x, proxy, index := tapped(t, "page_size: 100\n")
	x.intercept(func(w http.ResponseWriter, kind string) bool {
		if kind == "POST snapshot" {
			http.Error(w, `{"error": {"type": "security_exception", "reason": "no permissions"}}`, http.StatusForbidden)
		}
		return kind == "POST snapshot"
	})
	for _, step := range []string{"dedup host", "stats count() as n by host"} {
		if got := proxy.PPL(t, "source="+index+" | "+step+" | stats count()"); got.Get("datarows").Raw != "[[300]]" {
			t.Errorf("%s gives %s, want 300 rows", step, got.Body)
		}
	}
}

func TestPercentilesOfSmallGroupsAreExactBesideLargeOnes(t *testing.T) {
	node := harness.Node(t)
	index, documents := node.Prefix(t)+"rows", make([]string, 12_000)
	for i := range documents {
		documents[i] = fmt.Sprintf(`{"n": %d, "small": %t}`, i*i%9973, i < 100)
	}
	node.Load(t, index, 2, "", documents)
	proxy, query := harness.StartProxy(t, node.URL, ""), "source="+index+" | stats median(n), p25(n) by small"
	rows := proxy.PPL(t, query).Get("datarows")
	if small := rows.Get("1").Raw; small != "[2500,625,true]" {
		t.Errorf("the small group is %s, want the squares of 50 and 25", small)
	}
	if median := rows.Get("0.0").Int(); median < 4850 || median > 5120 {
		t.Errorf("the median of the large group is %d, want about half of 9973", median)
	}
}

// More instants than a query has clauses for must still be read directly.
func TestDedupByTimeReadsOnlyTheWinners(t *testing.T) {
	x, proxy, index := tapped(t, "")
	pages := 0
	x.intercept(func(_ http.ResponseWriter, kind string) bool {
		if kind == "hits" {
			pages++
		}
		return false
	})
	query := "source=" + index + " | eval key = id % 1500 | sort - at | dedup key | stats count(), min(id)"
	got := proxy.PPL(t, query, "strategy=extremes")
	x.intercept(nil)
	if got.Get("datarows").Raw != "[[1500,1500]]" || pages != 2 {
		t.Errorf("got %s from %d pages, want the last 1500 rows from two", got.Body, pages)
	}
}

// A first page is tried without the counts that show a repeated number.
func TestARepeatedNumberCountsOnce(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "rows"
	node.Load(t, index, 1, `{"properties": {"n": {"type": "long"}}}`, []string{`{"n": [1, 1]}`, `{"n": 2}`, `{"n": 3}`, `{"n": 4}`, `{}`})
	for _, c := range []struct{ config, steps, want string }{
		{"", "", "[[1,null],[1,1],[1,2],[1,3],[1,4]]"},
		{"page_size: 2\n", " | head 3", "[[1,null],[1,1],[1,2]]"}, // a full page cannot add up
	} {
		proxy := harness.StartProxy(t, node.URL, c.config).Uncached()
		for range 2 {
			if reply := proxy.PPL(t, "source="+index+" | stats count() by n"+c.steps); reply.Get("datarows").Raw != c.want {
				t.Errorf("with %q: %s", c.config, reply.Body)
			}
		}
	}
}
