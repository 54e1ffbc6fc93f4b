package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

var retyped = regexp.MustCompile(`"status": *\{[^}]*\}`)

// BenchmarkReshape gives an index of two shards one, and a field another type, within its cluster.
func BenchmarkReshape(b *testing.B) {
	const name, target, path = "bench-reshape", "bench-reindexed", "/_pplproxy/moves/bench-reshape"
	const body = `{"index":"` + name + `","to":"upstream","settings":{"number_of_shards":1},` +
		`"mappings":{"properties":{"status":{"type":"keyword"}}}}`
	s := &Suite{B: b, Node: harness.Node(b), Docs: number("BENCH_DOCS", 500_000) / 2}
	index := LogsIndex(name, s.Docs)
	index.Settings = `{"number_of_shards": 2, "number_of_replicas": 0}`
	b.Cleanup(func() { s.Node.Do(b, http.MethodDelete, "/"+name+"*?expand_wildcards=all", nil) })
	s.Ensure(index)
	proxy := harness.StartProxy(b, s.Node.URL, "")
	b.Cleanup(func() { _, _ = proxy.Try(http.MethodDelete, path, nil) })
	count := func(of string) []string {
		s.Node.Must(b, http.MethodPost, "/"+of+"/_refresh?expand_wildcards=all", nil)
		return []string{s.Node.Must(b, http.MethodGet, "/"+of+"/_count?expand_wildcards=all", nil).Get("count").Raw}
	}
	fill := func() {
		proxy.Must(b, http.MethodPut, path, body)
		for proxy.Must(b, http.MethodGet, path, nil).Get("state").Str == "copying" {
			time.Sleep(200 * time.Millisecond)
		}
	}
	mapping := retyped.ReplaceAllString(index.Mapping, `"status":{"type":"keyword"}`)
	timings := s.Compare(fmt.Sprintf("a reshape in place of %d documents, until the copy follows", s.Docs), 3,
		Side{Name: "pplproxy", Run: func() Answer {
			fill()
			return func() []string {
				defer proxy.Must(b, http.MethodDelete, path, nil)
				return count(name + "-reshaped*")
			}
		}},
		Side{Name: "_reindex", Run: func() Answer {
			s.Node.Must(b, http.MethodPut, "/"+target, `{"settings":{"number_of_replicas":0},"mappings":`+mapping+"}")
			s.Node.Must(b, http.MethodPost, "/_reindex", `{"source":{"index":"`+name+`"},"dest":{"index":"`+target+`"}}`)
			return func() []string {
				defer s.Node.Must(b, http.MethodDelete, "/"+target, nil)
				return count(target)
			}
		}}).AtMost("_reindex", 1.2, 0)

	estimate := proxy.Must(b, http.MethodPut, path+"?dry_run=true&timeout=1ms", body).Get("estimate.seconds").Num
	took := timings.Median["pplproxy"].Seconds()
	s.Figure("the plan's estimate of that", fmt.Sprintf("%.1f s: %.2f× the time", estimate, estimate/took),
		"0.5× to 2×", estimate >= took/2 && estimate <= 2*took)

	fill()
	m, round := moving{Suite: s, proxy: proxy.Endpoint, index: name}, 0
	for _, action := range []string{"switch", "revert"} {
		stop := m.writeEvery(50*time.Millisecond, &round)
		began := time.Now()
		proxy.Must(b, http.MethodPost, path+"/"+action+"?timeout=5m", nil)
		took := time.Since(began)
		longest := stop()
		s.Figure("the longest write during a "+action+" in place",
			fmt.Sprintf("%.2f s; the %s took %.1f s", longest.Seconds(), action, took.Seconds()), "under 1 s", longest < time.Second)
	}
}

// BenchmarkPlan counts the requests of a plan for a few of the wide indices, and for all.
func BenchmarkPlan(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	ensureWide(s)
	target, _ := url.Parse(s.Node.URL)
	var requests, pages atomic.Int64
	counter := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		if strings.HasSuffix(r.In.URL.Path, "/_search") || strings.HasSuffix(r.In.URL.Path, "/_bulk") {
			pages.Add(1)
		} else {
			requests.Add(1)
		}
	}})
	defer counter.Close()
	proxy := harness.StartProxy(b, counter.URL, "")
	var counts []int64
	for _, pattern := range []string{"bench-wide-00*", "bench-wide-*"} {
		requests.Store(0)
		pages.Store(0)
		began := time.Now()
		plan := proxy.Must(b, http.MethodPut, "/_pplproxy/moves/bench?dry_run=true",
			`{"index":"`+pattern+`","to":"upstream","settings":{"codec":"best_compression"}}`)
		counts = append(counts, requests.Load())
		s.Figure(fmt.Sprintf("a plan for %d wide indices", plan.Get("indices.#").Int()),
			fmt.Sprintf("%d requests, and %d more for its trial; %.1f s", requests.Load(), pages.Load(), time.Since(began).Seconds()),
			"no request per index", requests.Load() < 2*counts[0])
	}
}
