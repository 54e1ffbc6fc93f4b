// Package bench times whole queries beside their yardsticks, interleaved in one
// run, with the proxy's and the node's caches off and every answer checked.
//
// A group of rows is one Benchmark function in a _test.go file, run once:
//
//	func BenchmarkStats(b *testing.B) {
//		s := Setup(b)
//		s.Compare("stats by", 30,
//			s.PPL("source=bench-logs | stats count() by service"),
//			s.Floor(body, rowsOfReply),
//		).AtMost("floor", 1.15, 2*time.Millisecond)
//	}
//
// A missed target is reported and fails nothing; a wrong answer fails. Variables:
// BENCH_DOCS (500000) sizes the data, BENCH_DAY_DOCS (10000) the earlier days of Wide,
// BENCH_LARGE=1 adds the rows on ten times
// as much, BENCH_RUNS caps the runs per row, BENCH_ROWS is a text that the rows of
// Plugin, Baseline, CostModel, Live and Tables must hold, and BENCH_RESULTS names a file that gets each row
// as a line of JSON. The group Investigation counts CPU time instead, with the caches on.
package bench

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

// The indices that Setup provides. Logs has 100 services, 10,000 hosts and
// 300,000 sessions; package sample describes the fields.
const (
	Logs  = "bench-logs"
	Hosts = "bench-hosts"
)

// Start is the first timestamp in Logs, which covers 30 days.
var Start = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

// Suite is one benchmark's servers.
type Suite struct {
	B    *testing.B
	Node harness.Endpoint
	// Proxy sends Cache-Control: no-cache.
	Proxy *harness.Proxy
	Docs  int
}

// Setup loads the data unless the node has it, and starts a proxy.
func Setup(b *testing.B) *Suite {
	s := &Suite{B: b, Node: harness.Node(b), Docs: number("BENCH_DOCS", 500_000)}
	s.Ensure(LogsIndex(Logs, s.Docs))
	s.Ensure(sample.Index{Name: Hosts, Settings: Settings(1), Mapping: sample.HostsMapping, Count: sample.Hosts, Append: sample.AppendHost})
	s.Proxy = s.StartProxy(s.Node.URL, "")
	return s
}

// StartProxy starts a proxy whose requests bypass its cache.
func (s *Suite) StartProxy(upstream, config string, flags ...string) *harness.Proxy {
	proxy := harness.StartProxy(s.B, upstream, config, flags...)
	proxy.Endpoint = proxy.With("Cache-Control", "no-cache")
	return proxy
}

// Large returns an index like Logs of ten times the size, and skips the benchmark
// unless BENCH_LARGE is set.
func (s *Suite) Large() string {
	if os.Getenv("BENCH_LARGE") == "" {
		s.B.Skip("set BENCH_LARGE=1 for the rows on ten times the data")
	}
	s.Ensure(LogsIndex("bench-large", 10*s.Docs))
	return "bench-large"
}

// Wants reports whether BENCH_ROWS lets a row run.
func (s *Suite) Wants(work string) bool { return strings.Contains(work, os.Getenv("BENCH_ROWS")) }

// Settings returns index settings with the node's caches off.
func Settings(shards int) string {
	return fmt.Sprintf(`{"number_of_shards": %d, "number_of_replicas": 0, "refresh_interval": -1, "translog.durability": "async",
		"requests.cache.enable": false, "queries.cache.enabled": false}`, shards)
}

// LogsIndex describes an index of generated logs in two shards.
func LogsIndex(name string, count int) sample.Index {
	logs := sample.Logs{Count: count, Start: Start, Period: 30 * 24 * time.Hour, Seed: 1}
	return sample.Index{Name: name, Settings: Settings(2), Mapping: sample.LogsMapping, Count: count, Append: logs.Append}
}

// Ensure loads an index unless it is there with the right number of documents.
func (s *Suite) Ensure(index sample.Index) {
	if s.Node.Do(s.B, http.MethodGet, "/"+index.Name+"/_count", nil).Get("count").Int() == int64(index.Count) {
		return
	}
	s.Node.Do(s.B, http.MethodDelete, "/"+index.Name, nil)
	if err := index.Load(s.Node.URL); err != nil {
		s.B.Fatal(err)
	}
	// Merges left running would take a core from the timings.
	s.Node.Must(s.B, http.MethodPost, "/"+index.Name+"/_forcemerge", nil)
	s.Node.Must(s.B, http.MethodPost, "/"+index.Name+"/_refresh", nil)
}

func number(variable string, fallback int) int {
	if n, err := strconv.Atoi(os.Getenv(variable)); err == nil && n > 0 {
		return n
	}
	return fallback
}
