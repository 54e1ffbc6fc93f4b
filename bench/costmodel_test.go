package bench

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"
)

var strategies = []string{"terms", "topTerms", "composite", "extremes", "collapse", "earlyStop", "scan", "pattern_script", "pattern_scan"}

// hopeless is how much slower than the chosen one a strategy must be to be timed only once.
const hopeless = 4

// BenchmarkCostModel forces each strategy that applies, and compares the chosen one with the best.
func BenchmarkCostModel(b *testing.B) {
	s := Setup(b)
	for _, w := range workloads(s) {
		if !s.Wants(w.name) {
			continue
		}
		chosen := s.PPL(w.query)
		chosen.Run() // the first run of a query measures it for the next
		forced := s.forcible(w.query)
		if len(forced) < 2 {
			continue
		}
		usual, sides := timeOnce(chosen), []Side{chosen}
		for _, side := range forced {
			if took := timeOnce(side); took < hopeless*usual+50*time.Millisecond {
				sides = append(sides, side)
			}
		}
		timings := s.Compare("chosen strategy: "+w.name+" ("+s.strategyOf(w.query)+")", runsFor(usual*time.Duration(len(sides))), sides...)
		best := slices.MinFunc(sides[1:], func(a, b Side) int { return cmp.Compare(timings.Median[a.Name], timings.Median[b.Name]) })
		timings.AtMost(best.Name, 1.3, 0)
		b.Log(w.name, timings.Median)
	}
}

// forcible returns a side for each strategy that a read of the query can be made to use.
func (s *Suite) forcible(query string) (sides []Side) {
	for _, strategy := range strategies {
		if slices.Contains(strings.Split(s.strategyOf(query, "strategy="+strategy), ", "), strategy) {
			sides = append(sides, s.PPLAt(strategy, s.Proxy.Endpoint, query, "strategy="+strategy))
		}
	}
	return sides
}

func (s *Suite) strategyOf(query string, params ...string) string {
	var names []string
	for _, name := range s.Proxy.Explain(s.B, query, params...).Get("pplproxy.reads.#.strategy").ForEach {
		names = append(names, name.Str)
	}
	return strings.Join(names, ", ")
}

func timeOnce(side Side) time.Duration {
	started := time.Now()
	side.Run()
	return time.Since(started)
}
