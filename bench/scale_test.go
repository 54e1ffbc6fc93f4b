package bench

import (
	"fmt"
	"testing"
)

// BenchmarkScale runs queries on ten times the data, each through a fresh proxy.
func BenchmarkScale(b *testing.B) {
	s := Setup(b)
	large := s.Large()
	for _, c := range []struct {
		steps   string
		streams bool
	}{
		{"stats count(), avg(took) by service", false},
		{"dedup host | stats count()", false},
		{"where crc32(host) % 7 = 0 | stats sum(bytes)", true},
	} {
		var memory [2]float64
		var seconds [2]float64
		for i, index := range []string{Logs, large} {
			proxy := s.StartProxy(s.Node.URL, "")
			seconds[i] = s.Compare(c.steps, 3, s.PPLAt("pplproxy", proxy.Endpoint, "source="+index+" | "+c.steps)).Median["pplproxy"].Seconds()
			memory[i] = s.PeakMemory(proxy)
			proxy.Kill()
		}
		work := "ten times the data: " + c.steps
		s.Figure(work, fmt.Sprintf("%.2f s against %.3f s: %.1f× the time", seconds[1], seconds[0], seconds[1]/seconds[0]), "at most 10×", seconds[1] <= 10*seconds[0])
		if c.streams {
			s.Figure(work, fmt.Sprintf("%.0f MiB resident against %.0f MiB", memory[1], memory[0]), "flat: at most 1.5×", memory[1] <= 1.5*memory[0])
		}
	}
}
