package bench

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/internal/sample"
)

// underBudget runs a sort and a dedup in the proxy, each in a fresh one.
func underBudget(s *Suite, index string, docs, budgetMiB int) {
	for _, work := range []struct{ name, pipeline, rows string }{
		// streamstats needs every row in order, so neither can be cut short.
		{"sort", "sort took, id | streamstats count() as n | stats max(n), count(message)", fmt.Sprintf("[[%d,%d]]", docs, docs)},
		{"dedup by session", "dedup session | streamstats count() as n | stats max(n), count(message)", fmt.Sprintf("[[%[1]d,%[1]d]]", min(docs, sample.Sessions))},
	} {
		proxy := s.StartProxy(s.Node.URL, fmt.Sprintf("limits.memory: %dMiB\ncache.enabled: false", budgetMiB))
		started := time.Now()
		if reply := proxy.PPL(s.B, "source="+index+" | "+work.pipeline, "pushdown=false"); reply.Get("datarows").Raw != work.rows {
			s.B.Fatalf("%s: got %.500s, want %s", work.name, reply.Body, work.rows)
		}
		took, peak := time.Since(started), s.PeakMemory(proxy)
		s.Figure(fmt.Sprintf("%s of %d rows in the proxy, budget %d MiB", work.name, docs, budgetMiB),
			fmt.Sprintf("%.0f MiB resident, %.1f s", peak, took.Seconds()), fmt.Sprintf("under %d MiB", 2*budgetMiB), peak < float64(2*budgetMiB))
		proxy.Kill()
	}
}

func BenchmarkMemoryBudget(b *testing.B) {
	s := Setup(b)
	underBudget(s, Logs, s.Docs, 64)
}

func BenchmarkMemoryBudgetLarge(b *testing.B) {
	s := Setup(b)
	underBudget(s, s.Large(), 10*s.Docs, 256)
}

var mixedQueries = []string{
	"stats count() by service | sort service",
	"where status = 503 | sort - id | head 20 | fields id, message",
	"where service = 'svc-07' | dedup level | sort level | fields level, id",
	"where service = 'svc-42' | sort id | streamstats sum(bytes) as total | stats max(total)",
	"where level = 'error' | stats max(bytes) by span(@timestamp, 1d) as day | sort day",
}

func BenchmarkConcurrentClients(b *testing.B) {
	const clients = 200
	s, want := Setup(b), map[string]string{}
	for _, query := range mixedQueries {
		want[query] = s.Proxy.Must(b, http.MethodPost, "/_plugins/_ppl", map[string]string{"query": "source=" + Logs + " | " + query}).Get("datarows").Raw
	}
	var answered, refused, running atomic.Int64
	var all sync.WaitGroup
	running.Store(clients)
	for client := range clients {
		all.Go(func() {
			defer running.Add(-1)
			for turn := range min(number("BENCH_RUNS", 10), 10) {
				query := mixedQueries[(client+turn)%len(mixedQueries)]
				switch reply, err := s.Proxy.Try(http.MethodPost, "/_plugins/_ppl", map[string]string{"query": "source=" + Logs + " | " + query}); {
				case err == nil && reply.Get("datarows").Raw == want[query]:
					answered.Add(1)
				case reply.Status == http.StatusTooManyRequests:
					refused.Add(1)
					time.Sleep(time.Second) // as Retry-After asks
				default:
					b.Errorf("%s: %d %.300s %v", query, reply.Status, reply.Body, err)
				}
			}
		})
	}
	passed, slowest := 0, time.Duration(0)
	for ; running.Load() > 0; time.Sleep(50 * time.Millisecond) {
		started := time.Now()
		if reply, err := s.Proxy.Try(http.MethodGet, "/"+Hosts, nil); err != nil || reply.Status != http.StatusOK {
			b.Errorf("passthrough: %d %v", reply.Status, err)
		}
		passed, slowest = passed+1, max(slowest, time.Since(started))
	}
	all.Wait()
	s.Figure(fmt.Sprint(clients, " concurrent clients of mixed queries"),
		fmt.Sprintf("%d right, %d got 429; %d passed through, the slowest in %d ms; %.0f MiB resident",
			answered.Load(), refused.Load(), passed, slowest.Milliseconds(), s.PeakMemory(s.Proxy)),
		"no failure but 429", !b.Failed())
}
