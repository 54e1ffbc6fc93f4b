package bench

import (
	"fmt"
	"math"
	"os"
	"testing"
	"time"
)

// BenchmarkBaseline sends each query to this build and to the binary that BENCH_BASELINE names.
func BenchmarkBaseline(b *testing.B) {
	binary := os.Getenv("BENCH_BASELINE")
	if binary == "" {
		b.Skip("set BENCH_BASELINE to another build of pplproxy")
	}
	s := Setup(b)
	b.Setenv("PPLPROXY_TEST_BINARY", binary)
	baseline := s.StartProxy(s.Node.URL, "")
	var logSum, compared float64
	for _, w := range workloads(s) {
		if !s.Wants(w.name) {
			continue
		}
		ours, started := s.PPL(w.query), time.Now()
		ours.Run()
		timings := s.Compare(w.name, max(runsFor(time.Since(started)), 5), ours, s.PPLAt("baseline", baseline.Endpoint, w.query))
		logSum, compared = logSum-math.Log(timings.AtMost("baseline", 1.1, time.Millisecond).Ratio("baseline")), compared+1
	}
	mean := math.Exp(logSum / compared)
	s.Figure(fmt.Sprintf("geometric mean of these %.0f", compared), fmt.Sprintf("%.2f× the time", mean), "at most 1×", mean <= 1)
}
