package bench

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"
)

// BenchmarkPlugin sends each query to pplproxy and to the node's own PPL plugin.
func BenchmarkPlugin(b *testing.B) {
	s := Setup(b)
	if s.Node.PPL(b, fromLogs("head 1")).Status != http.StatusOK {
		b.Skip("the node has no PPL plugin; see OPENSEARCH_PLUGINS in scripts/node.sh")
	}
	var logSum, compared float64
	for _, w := range workloads(s) {
		if !s.Wants(w.name) {
			continue
		}
		started := time.Now()
		reply := s.Node.PPL(b, w.query)
		took := time.Since(started)
		if reply.Status != http.StatusOK {
			s.Figure(w.name, fmt.Sprintf("the plugin fails with HTTP %d: %.100s", reply.Status, reply.Get("error.details").Str), "an answer", true)
			continue
		}
		ours, theirs := s.PPL(w.query), s.PPLAt("plugin", s.Node, w.query)
		// The plugin's picks among equal rows, its top terms and its Brain are not repeatable.
		if !slices.Equal(sorted(ours.Run()()), sorted(rowsOf(reply))) {
			w.name, theirs = w.name+" †", theirs.Unchecked()
		}
		theirs.Slow = took > time.Second
		speedup := s.Compare(w.name, runsFor(took), ours, theirs).Faster("plugin", 1).Ratio("plugin")
		logSum, compared = logSum+math.Log(speedup), compared+1
	}
	mean := math.Exp(logSum / compared)
	s.Figure(fmt.Sprintf("geometric mean of these %.0f", compared), fmt.Sprintf("%.3g× faster", mean), "2× faster", mean >= 2)
}

// runsFor keeps a comparison to a few seconds, unless three runs take longer.
func runsFor(each time.Duration) int { return min(max(int(3*time.Second/each), 3), 40) }
