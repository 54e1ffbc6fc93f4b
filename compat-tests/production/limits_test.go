package production

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func joined(n int, separator, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func TestDefaultLimits(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, "")
	const where = "source=~ | where "
	for _, beyond := range []struct {
		query  string
		status int
		text   string
	}{
		{strings.Repeat(" ", 5<<20), 413, "limits.request_size"},
		{strings.Repeat(" ", 2<<20), 413, "limits.query_length"},
		{where + strings.Repeat("(", 500_000), 400, "nested more than"},
		{where + strings.Repeat("not ", 200_000) + "true", 400, "nested more than"},
		{where + strings.Repeat("- ", 400_000) + "n > 0", 400, "nested more than"},
		{where + strings.Repeat("n+", 500_000) + "n > 0", 400, "limits.chain"},
		{"source=~ " + strings.Repeat("a OR ", 200_000) + "a", 400, "limits.chain"},
		{"source=~" + strings.Repeat("|head", 200_000), 400, "limits.commands"},
		{"source=~" + strings.Repeat("| append [source=~]", 101), 400, "subsearches"},
		{"source=~ | eval s = '" + strings.Repeat("a", 60) + "!' | where regexp_match(concat(s, key), '^(?=a)(a+)+$')", 400, "regular expression"},
	} {
		wantError(t, r.ask(proxy.Endpoint, beyond.query), beyond.status, beyond.text)
	}
	// Generated queries, such as detection rules, reach these sizes.
	for _, query := range []string{
		where + joined(3000, " or ", "n = %d"), where + "n in (" + joined(50_000, ",", "%d") + ")",
		where + strings.Repeat("n + ", 3000) + "1 > 0", "source=~ | " + joined(500, " | ", "eval c%d = n"),
		"source=~" + strings.Repeat("| eval n = n + n - n", 100) + "| where n >= 0",
	} {
		wantRows(t, r.ask(proxy.Endpoint, query+" | stats count()"), counted)
	}
}

func TestMemoryBudget(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, "limits.memory: 32KiB")
	wide := "source=~ | eval wide = concat(key, '" + strings.Repeat("x", 4000) + "') | sort wide"
	wantRows(t, r.ask(proxy.Endpoint, wide+" | streamstats count() as seen | stats max(seen), max(length(wide))"), "[[48,4003]]")
	wantError(t, r.ask(proxy.Endpoint, wide), http.StatusBadRequest, "limits.memory")
	// A value can double with every command, in one row or in a whole batch.
	doubled := func(times int) string {
		return "source=~" + strings.Repeat("| eval key = concat(key, key)", times) + " | stats max(length(key))"
	}
	wantRows(t, r.ask(proxy.Endpoint, doubled(10), "pushdown=false"), "[[3072]]")
	wantError(t, r.ask(proxy.Endpoint, doubled(20), "pushdown=false"), http.StatusBadRequest, "limits.memory")
	if held := metric(t, proxy, "pplproxy_memory_reserved_bytes"); held != 0 {
		t.Errorf("%v bytes are still held", held)
	}
}

func TestSpillSize(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, "limits: {spill_after: 1, spill_size: 200KiB}").Endpoint
	sorted := func(width int) string {
		return "source=~ | eval wide = concat(key, '" + strings.Repeat("x", width) + "') | sort wide | streamstats count() as seen | stats max(seen), max(length(wide))"
	}
	// The room of a query that failed or ended is free again.
	for range 5 {
		wantError(t, r.ask(proxy, sorted(8000), "pushdown=false"), http.StatusBadRequest, "limits.spill_size")
		wantRows(t, r.ask(proxy, sorted(1000), "pushdown=false"), "[[48,1003]]")
	}
}

func TestQueryTime(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, "limits.query_time: 200ms")
	r.hold(t, (*call).isSearch)
	wantError(t, r.ask(proxy.Endpoint, count), http.StatusBadRequest, "limits.query_time")
}

func TestConcurrentQueries(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped+"limits: {concurrent: 1, queue: 1, queue_time: 10m}")
	arrived, release := r.hold(t, (*call).isSearch)
	running := r.askLater(proxy.Endpoint, count)
	<-arrived
	waiting := r.askLater(proxy.Endpoint, count)
	harness.Eventually(t, "one query waits", func() bool { return metric(t, proxy, "pplproxy_queries_waiting") == 1 })
	refused := r.ask(proxy.Endpoint, count)
	wantError(t, refused, http.StatusTooManyRequests, "limits.concurrent")
	if refused.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	proxy.Must(t, http.MethodGet, "/"+r.index+"/_count", nil)
	release()
	wantRows(t, <-running, counted)
	wantRows(t, <-waiting, counted)

	impatient := harness.StartProxy(t, r.URL, cramped+"limits: {concurrent: 1, queue_time: 1ms}")
	arrived, _ = r.hold(t, (*call).isSearch)
	r.askLater(impatient.Endpoint, count)
	<-arrived
	wantError(t, r.ask(impatient.Endpoint, count), http.StatusTooManyRequests, "limits.concurrent")
}
