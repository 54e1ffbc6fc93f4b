package bench

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// sqlAt is a side that makes its statement anew for each run.
func (s *Suite) sqlAt(name string, at harness.Endpoint, statement func() string) Side {
	return Side{Name: name, Run: func() Answer {
		reply := at.Must(s.B, http.MethodPost, "/_plugins/_sql", map[string]string{"query": statement()})
		return func() []string { return rowsOf(reply) }
	}}
}

// BenchmarkSQLTwins times queries in SQL beside the same in PPL.
func BenchmarkSQLTwins(b *testing.B) {
	s := Setup(b)
	names := strings.NewReplacer("LOGS", Logs, "HOSTS", Hosts)
	for _, w := range []struct{ name, sql, ppl string }{
		{
			"filter and count", "SELECT count(*) FROM LOGS WHERE status >= 500",
			"source=LOGS | where status >= 500 | stats count()",
		},
		{
			"group", "SELECT count(*), avg(took), service FROM LOGS GROUP BY service",
			"source=LOGS | stats count(), avg(took) by service",
		},
		{
			"top groups", "SELECT sum(bytes) AS sent, host FROM LOGS GROUP BY host ORDER BY sent DESC, host LIMIT 10",
			"source=LOGS | stats sum(bytes) as sent by host | sort - sent, host | head 10",
		},
		{
			"newest rows", "SELECT id, message FROM LOGS ORDER BY `@timestamp` DESC LIMIT 100",
			"source=LOGS | sort - @timestamp | head 100 | fields id, message",
		},
		{
			"join and group",
			"SELECT count(*), h.region FROM LOGS l JOIN HOSTS h ON l.host = h.host WHERE l.status = 503 GROUP BY h.region",
			"source=LOGS | where status = 503 | join left=l right=h on l.host = h.host HOSTS | stats count() by region",
		},
		{
			"subquery", "SELECT count(*) FROM LOGS WHERE host IN (SELECT host FROM HOSTS WHERE cores > 32)",
			"source=LOGS | where host in [source=HOSTS | where cores > 32 | fields host] | stats count()",
		},
		{
			"window", "SELECT id, rank() OVER (PARTITION BY service ORDER BY bytes DESC) FROM LOGS WHERE id < 5000",
			"source=LOGS | where id < 5000 | sort - bytes | streamstats rank() as r by service | fields id, r",
		},
	} {
		if s.Wants(w.name) {
			sql := s.sqlAt("pplproxy", s.Proxy.Endpoint, func() string { return names.Replace(w.sql) })
			s.Compare("SQL: "+w.name, 21, sql, s.PPLAt("PPL", s.Proxy.Endpoint, names.Replace(w.ppl))).AtMost("PPL", 1.1, 0)
		}
	}
}

// BenchmarkSQLWide asks hundreds of wide daily indices about the last 15 minutes, after a write into them, with the cache on.
func BenchmarkSQLWide(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	if s.Node.Do(b, http.MethodPost, "/_plugins/_sql", `{"query": "SELECT 1"}`).Status != http.StatusOK {
		b.Skip("the node has no SQL plugin; see OPENSEARCH_PLUGINS in scripts/node.sh")
	}
	ensureWide(s)
	daily, proxy := today(s, s.Node, wideIndex(wideDays-1)), harness.StartProxy(b, s.Node.URL, "").Endpoint
	var logSum, compared float64
	for _, w := range []struct{ name, items, rest string }{
		{"count", "count(*)", " AND status >= 500"},
		{"group", "service, count(*)", " GROUP BY service"},
		{"newest rows", "id, message", " ORDER BY `@timestamp` DESC LIMIT 50"},
		{"distinct", "DISTINCT status", ""},
	} {
		if !s.Wants(w.name) {
			continue
		}
		statement := func() string {
			return fmt.Sprintf("SELECT %s FROM %s WHERE `@timestamp` >= timestamp('%s') AND `@timestamp` <= timestamp('%s')%s",
				w.items, wideSource, daily.now().Add(-wideWindow).Format(time.DateTime), daily.now().Format(time.DateTime), w.rest)
		}
		plugin := s.sqlAt("plugin", s.Node, statement)
		plugin.Slow = true
		times := s.Compare("SQL: "+w.name+", 300 indices", 7, s.sqlAt("pplproxy", proxy, statement), plugin, daily.write())
		logSum += math.Log(times.Faster("plugin", 25).Ratio("plugin"))
		compared++
	}
	mean := math.Exp(logSum / compared)
	s.Figure("SQL: geometric mean of these", fmt.Sprintf("%.3g× faster than the plugin", mean), "25× faster", mean >= 25)
}
