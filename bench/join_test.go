package bench

import (
	"testing"
)

func BenchmarkJoin(b *testing.B) {
	s := Setup(b)
	const join = "source=bench-logs | join host [source=bench-hosts | where rack = 'rack-07']"
	for _, row := range []struct {
		name, query string
		fields      []string
	}{
		{"join to 100 filtered rows", join + " | fields id, host, cores", []string{"id", "host"}},
		{"join to 100 filtered rows, then stats", join + " | stats count(), sum(bytes) by cores", []string{"bytes", "host"}},
	} {
		unpushed := s.PPLAt("pushdown off", s.Proxy.Endpoint, row.query, "pushdown=false")
		unpushed.Slow = true
		s.Compare(row.name, 10, s.PPL(row.query), s.Pull(Logs, row.fields...), unpushed).Faster("pull", 10)
	}
}
