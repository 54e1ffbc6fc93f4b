package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

// BenchmarkLook times the check that the index holds every value: at first, and once the documents are known.
func BenchmarkLook(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	const index, query = "bench-look", " | stats count() by service"
	// Without a mapping, every string is text with a keyword that leaves long values out.
	logs := sample.Logs{Count: number("BENCH_LOOK_DOCUMENTS", 200_000), Start: Start, Period: 24 * time.Hour}
	s.Node.Do(b, http.MethodDelete, "/"+index, nil)
	s.Ensure(sample.Index{Name: index, Settings: Settings(2), Mapping: "{}", Count: logs.Count, Append: logs.Append})
	floor := func(source string) Side {
		return Side{Name: "DSL", Run: func() Answer {
			reply := s.Search(source, `{"size": 0, "aggs": {"a": {"terms": {"field": "service.keyword", "size": 1000, "missing": ""}}}}`)
			return func() (rows []string) {
				reply.Get("aggregations.a.buckets").ForEach(func(_, bucket gjson.Result) bool {
					rows = append(rows, Row(bucket.Get("doc_count"), bucket.Get("key")))
					return true
				})
				return rows
			}
		}}
	}

	// Each run takes a proxy that knows nothing.
	const firstRuns, forgetful = 3, `limits.proof_index: ""`
	var fresh []harness.Endpoint
	for range firstRuns + 1 {
		fresh = append(fresh, harness.StartProxy(b, s.Node.URL, forgetful).Uncached())
	}
	first := Side{Name: "pplproxy", Run: func() Answer {
		s.Node.Must(b, http.MethodPost, "/"+index+"/_cache/clear?request=true", nil)
		proxy := fresh[0]
		fresh = fresh[1:]
		return s.PPLAt("pplproxy", proxy, "source="+index+query).Run()
	}}
	times := s.Compare("first look", firstRuns, first, floor(index), s.Pull(index, "service")).AtMost("pull", 2, 0).Median
	s.Figure("first look, per document", (times["pplproxy"] / time.Duration(logs.Count)).String(), "reported", true)

	proxy := harness.StartProxy(b, s.Node.URL, forgetful).Uncached()
	steady := func(work, source string, more ...Side) {
		sides := []Side{
			s.PPLAt("pplproxy", proxy, "source="+source+query), floor(source),
			s.PPLAt("unchecked", proxy, "source="+source+query, "source_check=off"),
		}
		s.Compare(work, 40, append(sides, more...)...).AtMost("DSL", 1.5, 5*time.Millisecond).AtMost("unchecked", 1.5, 5*time.Millisecond)
	}
	steady("checked documents", index)

	const days = 100
	for day := range number("BENCH_LOOK_INDICES", days) {
		daily := sample.Logs{Count: 100 + day, Start: Start.AddDate(0, 0, day), Period: 24 * time.Hour, Seed: uint64(day)}
		name := fmt.Sprintf("bench-looked-%03d", day)
		s.Ensure(sample.Index{Name: name, Settings: Settings(1), Mapping: "{}", Count: daily.Count, Append: daily.Append})
	}
	steady("checked documents in many indices", "bench-looked-*")

	// Each side follows a write, so that the node's request cache serves none of them.
	written := func(side Side) []Side {
		write := Side{Name: "write", Run: func() Answer {
			bulk := strings.Repeat("{\"index\": {}}\n{\"service\": \"new\"}\n", 50)
			s.Node.Must(b, http.MethodPost, "/"+index+"/_bulk?refresh=true", bulk)
			return nil
		}}
		return []Side{side.Unchecked(), write}
	}
	sides := append(written(s.PPLAt("pplproxy", proxy, "source="+index+query)), written(floor(index))...)
	s.Compare("checked documents, being written", 40, sides...).AtMost("DSL", 1.5, 5*time.Millisecond)
	s.Compare("the same answer afterwards", 1, s.PPLAt("pplproxy", proxy, "source="+index+query), floor(index))
}
