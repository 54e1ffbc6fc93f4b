package bench

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// BenchmarkWritesBesideAMove sends large bulks at once, and shows the proxy's peak memory. The clusters
// are stand-ins for the bulks alone, since a node of this size would refuse so much at a time.
func BenchmarkWritesBesideAMove(b *testing.B) {
	const writers, bulkSize, allowedMiB = 12, 40 << 20, 256
	s := &Suite{B: b, Node: harness.Node(b)}
	old := harness.StartNode(b, harness.NodeOptions{Version: "2.19.1"}).Endpoint
	prefix := s.Node.Prefix(b)
	b.Cleanup(func() { s.Node.Do(b, http.MethodDelete, "/.pplproxy-moves", nil) })
	old.Load(b, prefix+"moving", 1, "", []string{"{}"})
	item := `{"index":{}}` + "\n" + `{"message":"` + strings.Repeat("x", 500) + `"}` + "\n"
	bulk := strings.Repeat(item, bulkSize/len(item))
	sink := bulkSink(b, old)
	for _, index := range []string{"unrelated", "moving"} {
		proxy := harness.StartProxy(b, sink, "", "--cluster", "new="+s.Node.URL)
		proxy.Must(b, http.MethodPut, "/_pplproxy/moves/"+prefix, `{"index":"`+prefix+`moving","to":"new"}`)
		before := s.PeakMemory(proxy)
		var writing sync.WaitGroup
		for range writers {
			writing.Go(func() {
				reply, err := proxy.Try(http.MethodPost, "/"+prefix+index+"/_bulk", bulk)
				if err != nil || reply.Get("errors").Raw != "false" || reply.Get("items.#").Int() != int64(bulkSize/len(item)) {
					b.Errorf("%v: %.500s", err, reply.Body)
				}
			})
		}
		writing.Wait()
		peak := s.PeakMemory(proxy)
		s.Figure(fmt.Sprintf("%d bulks of 40 MiB at once during a move, to an index that is %s", writers, index),
			fmt.Sprintf("%.0f MiB at the peak, from %.0f MiB", peak, before), fmt.Sprintf("at most %d MiB", allowedMiB), peak <= allowedMiB)
		proxy.Must(b, http.MethodDelete, "/_pplproxy/moves/"+prefix, nil)
		proxy.Kill()
	}
}

// bulkSink relays to a node, but acknowledges bulks of index actions itself.
func bulkSink(b *testing.B, node harness.Endpoint) string {
	target, err := url.Parse(node.URL)
	if err != nil {
		b.Fatal(err)
	}
	relay := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		index, isBulk := strings.CutSuffix(r.URL.Path, "/_bulk")
		if !isBulk || index == "" {
			relay.ServeHTTP(w, r)
			return
		}
		count := 0
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			count++
		}
		entry := `{"index":{"_index":"` + index[1:] + `","_id":"AAAAAAAAAAAAAAAAAAAA","_version":1,"result":"created",` +
			`"_shards":{"total":1,"successful":1,"failed":0},"_seq_no":1,"_primary_term":1,"status":201}}`
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"took":1,"errors":false,"items":[%s%s]}`, strings.Repeat(entry+",", max(count/2-1, 0)), entry)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// BenchmarkSlowSecondCluster has a second cluster that serves nothing, and takes 1.5 s for each request.
func BenchmarkSlowSecondCluster(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	prefix := s.Node.Prefix(b)
	s.Node.Load(b, prefix+"a", 1, "", []string{`{"n":1}`})
	const routes = "routes: [{index: elsewhere, cluster: second}]"
	side := func(name, second string) Side {
		proxy := harness.StartProxy(b, s.Node.URL, routes, "--cluster", "second="+second)
		return Side{Name: name, Run: func() Answer {
			proxy.Must(b, http.MethodPut, "/"+prefix+"a/_doc/1", `{"n":1}`)
			proxy.Must(b, http.MethodPut, "/"+prefix+"a/_alias/"+prefix+"alias", nil)
			scroll := proxy.Must(b, http.MethodGet, "/"+prefix+"alias/_search?scroll=1m", nil)
			proxy.Must(b, http.MethodDelete, "/_search/scroll/"+scroll.Get("_scroll_id").Str, nil)
			rows := proxy.PPL(b, "source="+prefix+"a | fields n").Get("datarows").Raw
			return func() []string { return []string{rows} }
		}}
	}
	s.Compare("a write, an alias, a scroll and a query beside a slow second cluster", 101,
		side("pplproxy", s.Distant(1500*time.Millisecond).URL), side("a quick one", s.Node.URL),
	).AtMost("a quick one", 1.2, 0)
}
