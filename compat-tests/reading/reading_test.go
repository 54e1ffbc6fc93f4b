// Package reading tests how hits are read: which requests are sent, and what
// happens when the cluster fails or refuses them.
package reading

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

const documents = 60

// relay stands between a proxy and the real node, to watch requests and spoil replies.
type relay struct {
	node  harness.Endpoint
	proxy harness.Endpoint
	index string

	mu       sync.Mutex
	requests []string // method, path and body
	// intercept may answer in place of the node, which forward asks.
	intercept func(request string, forward func() harness.Reply) harness.Reply
}

func setUp(t *testing.T, shards int) *relay {
	r := &relay{node: harness.Node(t)}
	r.index = r.node.Prefix(t) + "events"
	var lines []string
	for i := range documents {
		lines = append(lines, fmt.Sprintf(`{"n": %d, "host": "h%d", "note": "event %d"}`, i, i%7, i))
	}
	r.node.Load(t, r.index, shards, `{"properties": {"n": {"type": "long"}, "host": {"type": "keyword"}, "note": {"type": "text"}}}`, lines)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.proxy = harness.StartProxy(t, server.URL, "page_size: 10\n").Uncached() // a repeated query must reach the relay
	return r
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	line := fmt.Sprintf("%s %s %s", request.Method, request.URL.Path, body)
	forward := func() harness.Reply {
		reply, err := r.node.Try(request.Method, request.URL.RequestURI(), string(body))
		if err != nil {
			return harness.Reply{Status: http.StatusBadGateway, Body: err.Error()}
		}
		return reply
	}
	r.mu.Lock()
	if !strings.Contains(line, `"none"`) { // which closes nothing, and only tries the right to
		r.requests = append(r.requests, line)
	}
	intercept := r.intercept
	r.mu.Unlock()
	if intercept == nil {
		intercept = func(string, func() harness.Reply) harness.Reply { return forward() }
	}
	reply := intercept(line, forward)
	w.WriteHeader(reply.Status)
	_, _ = io.Copy(w, bytes.NewBufferString(reply.Body))
}

// when changes the replies to requests that hold sign, and forgets earlier requests.
func (r *relay) when(sign string, answer func(forward func() harness.Reply) harness.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
	r.intercept = func(request string, forward func() harness.Reply) harness.Reply {
		if strings.Contains(request, sign) {
			return answer(forward)
		}
		return forward()
	}
}

func (r *relay) refuse(sign string, status int, reason string) {
	r.when(sign, func(func() harness.Reply) harness.Reply {
		return harness.Reply{Status: status, Body: fmt.Sprintf(`{"error": {"type": %q, "reason": %[1]q}}`, reason)}
	})
}

func (r *relay) sent(sign string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.requests), func(request string) bool { return !strings.Contains(request, sign) }))
}

const (
	opens  = "POST /%s/_search/point_in_time"
	closes = "DELETE /_search/point_in_time"
)

func (r *relay) checkSnapshotsClosed(t *testing.T, want int) {
	t.Helper()
	if opened, closed := r.sent(fmt.Sprintf(opens, r.index)), r.sent(closes); opened != want || closed != want {
		t.Errorf("%d snapshots were opened and %d closed, want %d", opened, closed, want)
	}
}

func (r *relay) numbers(t *testing.T, pipeline string, params ...string) []int {
	t.Helper()
	reply := r.proxy.PPL(t, "source="+r.index+pipeline, params...)
	if reply.Status != http.StatusOK {
		t.Fatalf("%s: HTTP %d: %s", pipeline, reply.Status, reply.Body)
	}
	var numbers []int
	for _, row := range reply.Get("datarows").ForEach {
		numbers = append(numbers, int(row.Get("0").Int()))
	}
	return numbers
}

func checkEachOnce(t *testing.T, numbers []int) {
	t.Helper()
	if distinct := slices.Compact(slices.Sorted(slices.Values(numbers))); len(numbers) != documents || len(distinct) != documents {
		t.Errorf("want each of %d documents once, got %v", documents, numbers)
	}
}

func TestRowsThatFitAPageTakeOneSearch(t *testing.T) {
	r := setUp(t, 3)
	for pipeline, want := range map[string]int{" | where n > 5 | head 4 | fields n": 4, " | where host = 'h1' | fields n": 9} {
		r.refuse("point_in_time", http.StatusTeapot, "not expected")
		if got := r.numbers(t, pipeline); len(got) != want {
			t.Errorf("%s gives %v, want %d rows", pipeline, got, want)
		}
		if searches := r.sent(r.index + "/_search"); searches != 1 {
			t.Errorf("%s took %d searches", pipeline, searches)
		}
	}
}

func TestLongReads(t *testing.T) {
	r := setUp(t, 3)
	const unlimited = " | streamstats count() as seen | where seen > 0 | fields n"
	inOrder := r.numbers(t, " | fields n")
	checkEachOnce(t, inOrder)
	r.checkSnapshotsClosed(t, 1)
	pass := func(forward func() harness.Reply) harness.Reply { return forward() }

	t.Run("slices merge into the same order", func(t *testing.T) {
		r.when("", pass)
		if got := r.numbers(t, unlimited); !slices.Equal(got, inOrder) || r.sent(`"slice"`) < 3 {
			t.Errorf("%d sliced requests gave %v, want %v", r.sent(`"slice"`), got, inOrder)
		}
		r.checkSnapshotsClosed(t, 1)
	})
	t.Run("an aggregate reads in any order", func(t *testing.T) {
		r.when("", pass)
		if got := r.numbers(t, " | stats sum(length(note))", "without=script"); !slices.Equal(got, []int{10*7 + 50*8}) || r.sent(`"_doc"`) < 3 {
			t.Errorf("%d unordered requests gave %v", r.sent(`"_doc"`), got)
		}
	})
	t.Run("an early stop closes the snapshot", func(t *testing.T) {
		r.when("", pass)
		if got := r.numbers(t, unlimited+" | head 2"); !slices.Equal(got, inOrder[:2]) {
			t.Errorf("got %v, want %v", got, inOrder[:2])
		}
		r.checkSnapshotsClosed(t, 1)
	})
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests} {
		t.Run(fmt.Sprint("a scroll stands in after ", status), func(t *testing.T) {
			r.refuse("point_in_time", status, "no snapshot")
			if got := r.numbers(t, unlimited); !slices.Equal(got, inOrder) || r.sent("DELETE /_search/scroll") != 1 {
				t.Errorf("got %v with %d scrolls closed, want %v", got, r.sent("DELETE /_search/scroll"), inOrder)
			}
		})
	}
	t.Run("a small result window", func(t *testing.T) {
		r.node.Must(t, http.MethodPut, "/"+r.index+"/_settings", `{"max_result_window": 4}`)
		for _, sign := range []string{"nothing", "point_in_time"} {
			r.refuse(sign, http.StatusForbidden, "no snapshot")
			if got := r.numbers(t, " | head 8 from 1 | fields n"); !slices.Equal(got, inOrder[1:9]) {
				t.Errorf("refusing %s: got %v, want %v", sign, got, inOrder[1:9])
			}
		}
	})
}

func TestAPartialReplyIsAnError(t *testing.T) {
	r := setUp(t, 2)
	faults := map[string]func(body string) string{
		"failed shard": func(body string) string { return strings.Replace(body, `"failed":0`, `"failed":1`, 1) },
		"time-out":     func(body string) string { return strings.Replace(body, `"timed_out":false`, `"timed_out":true`, 1) },
		"cut reply":    func(body string) string { return body[:len(body)-3] },
	}
	for name, spoil := range faults {
		for pipeline, sign := range map[string]string{" | head 3": "/_search {", "": "search_after", " | stats count() by host": "/_search {"} {
			r.when(sign, func(forward func() harness.Reply) harness.Reply {
				reply := forward()
				reply.Body = spoil(reply.Body)
				return reply
			})
			if reply := r.proxy.PPL(t, "source="+r.index+pipeline); reply.Status < http.StatusInternalServerError {
				t.Errorf("%s in %q: HTTP %d: %.200s", name, pipeline, reply.Status, reply.Body)
			}
			r.checkSnapshotsClosed(t, r.sent(fmt.Sprintf(opens, r.index)))
		}
	}
}

func TestALostNodeIsWorthAnotherTry(t *testing.T) {
	r := setUp(t, 1)
	r.refuse("/_search", http.StatusInternalServerError, "node_not_connected_exception")
	if reply := r.proxy.PPL(t, "source="+r.index+" | head 1"); reply.Status != http.StatusServiceUnavailable || r.sent("/_search") < 2 {
		t.Errorf("HTTP %d after %d searches", reply.Status, r.sent("/_search"))
	}
}

// The node itself must refuse to answer for half of the shards.
func TestAFailingShardIsAnError(t *testing.T) {
	r := setUp(t, 1)
	r.node.Load(t, r.index+"2", 1, `{"properties": {"host": {"type": "long"}}}`, []string{`{"host": 1}`})
	reply := r.proxy.PPL(t, "source="+r.index+"* | where match(host, 'h1')")
	if reply.Status == http.StatusOK || !strings.Contains(reply.Body, "h1") {
		t.Errorf("HTTP %d: %.300s", reply.Status, reply.Body)
	}
}

func TestARefusedWildcardIsCheckedInTheProxy(t *testing.T) {
	r := setUp(t, 1)
	r.refuse(`"wildcard"`, http.StatusBadRequest, "[wildcard] queries cannot be executed when 'search.allow_expensive_queries' is set to false.")
	if got := r.numbers(t, " | where like(host, '%6') and n < 20 | fields n"); !slices.Equal(got, []int{6, 13}) || r.sent(`"wildcard"`) != 1 {
		t.Errorf("got %v after %d wildcard queries", got, r.sent(`"wildcard"`))
	}
}

func TestHighlight(t *testing.T) {
	r := setUp(t, 1)
	reply := r.proxy.Must(t, http.MethodPost, "/_plugins/_ppl", map[string]any{
		"query": "source=" + r.index + " note=42 | fields n", "highlight": []string{"*"},
	})
	if name, note := reply.Get("schema.1.name").Str, reply.Get("datarows.0.1.note.0").Str; name != "_highlight" || note != "event <em>42</em>" {
		t.Errorf("got %s", reply.Body)
	}
}
