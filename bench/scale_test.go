package bench

import (
	"fmt"
	"testing"

	"pplproxy/compat-tests/harness"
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
		const small = "a tenth of the data"
		proxies := []*harness.Proxy{s.StartProxy(s.Node.URL, ""), s.StartProxy(s.Node.URL, "")}
		s.Compare("ten times the data: "+c.steps, 5,
			s.PPLAt("pplproxy", proxies[0].Endpoint, "source="+large+" | "+c.steps),
			s.PPLAt(small, proxies[1].Endpoint, fromLogs(c.steps)).Unchecked(),
		).AtMost(small, 10, 0)
		memory, base := s.PeakMemory(proxies[0]), s.PeakMemory(proxies[1])
		if c.streams {
			s.Figure("ten times the data: "+c.steps, fmt.Sprintf("%.0f MiB resident against %.0f MiB", memory, base), "flat: at most 1.5×", memory <= 1.5*base)
		}
		proxies[0].Kill()
		proxies[1].Kill()
	}
}
