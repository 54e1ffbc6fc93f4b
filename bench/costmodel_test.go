package bench

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

var strategies = []string{"terms", "topTerms", "composite", "extremes", "collapse", "earlyStop", "scan", "pattern_script", "pattern_scan"}

// hopeless is how much slower than the chosen one a strategy must be to be timed only once.
const hopeless = 4

// BenchmarkCostModel forces each other strategy that applies, and compares the
// chosen one with the best of them.
func BenchmarkCostModel(b *testing.B) {
	s := Setup(b)
	for _, w := range workloads(s) {
		if !s.Wants(w.name) {
			continue
		}
		unforced := s.PPL(w.query)
		unforced.Run() // the first run of a query measures it for the next
		chosen := s.strategiesOf(w.query)
		rivals := s.rivals(w.query, chosen)
		if len(rivals) == 0 {
			continue
		}
		usual, once := timeOnce(unforced), map[string]time.Duration{}
		for _, rival := range rivals {
			once[rival.Name] = timeOnce(rival)
		}
		sides := slices.DeleteFunc(rivals, func(rival Side) bool { return once[rival.Name] > hopeless*usual+100*time.Millisecond })
		timings := s.Compare(w.name+": "+strings.Join(chosen, ", "), runsFor(usual*time.Duration(2+len(sides))), append([]Side{unforced}, sides...)...)
		for name, took := range once {
			timings.Median[name] = cmp.Or(timings.Median[name], took)
		}
		best := slices.MinFunc(slices.Sorted(maps.Keys(once)), func(a, b string) int { return cmp.Compare(timings.Median[a], timings.Median[b]) })
		timings.AtMost(best, 1.3, 0)
	}
}

// rivals returns a side for each other strategy that a read of the query can be made to use.
func (s *Suite) rivals(query string, chosen []string) (sides []Side) {
	for _, strategy := range strategies {
		forced := s.strategiesOf(query, "strategy="+strategy)
		if slices.Contains(forced, strategy) && !slices.Equal(forced, chosen) {
			sides = append(sides, s.PPLAt(strategy, s.Proxy.Endpoint, query, "strategy="+strategy))
		}
	}
	return sides
}

// strategiesOf lists those of a query's reads, each before the reads that it makes.
func (s *Suite) strategiesOf(query string, params ...string) (names []string) {
	for _, name := range s.Proxy.Explain(s.B, query, params...).Get("pplproxy.reads.#.strategy").ForEach {
		names = append(names, name.Str)
	}
	return slices.Compact(names)
}

func timeOnce(side Side) time.Duration {
	started := time.Now()
	side.Run()
	return time.Since(started)
}
