package bench

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

// liveIndex gains 0.1% of the day's logs between refreshes.
type liveIndex struct {
	*Suite
	writer  harness.Endpoint
	name    string
	logs    sample.Logs
	written int
}

// newLiveIndex holds the last of some logs, from a number on.
func newLiveIndex(s *Suite, name string, logs sample.Logs, first int) *liveIndex {
	undoWrites(s, name, logs)
	s.Ensure(sample.Index{
		Name: name, Settings: Settings(2), Mapping: sample.LogsMapping, Count: logs.Count - first,
		Append: func(out []byte, i int) []byte { return logs.Append(out, first+i) },
	})
	return &liveIndex{Suite: s, writer: s.Node, name: name, logs: logs, written: logs.Count}
}

// undoWrites deletes what an earlier run added to some logs.
func undoWrites(s *Suite, name string, logs sample.Logs) {
	s.Node.Do(s.B, http.MethodPost, "/"+name+"/_delete_by_query?refresh=true", fmt.Sprintf(`{"query": {"range": {"id": {"gte": %d}}}}`, logs.Count))
}

func (x *liveIndex) write() Side {
	return Side{Name: "write to " + x.name, Writes: true, Run: func() Answer {
		var bulk []byte
		for range x.logs.Count / 1000 {
			bulk = append(x.logs.Append(append(bulk, "{\"create\": {}}\n"...), x.written), '\n')
			x.written++
		}
		x.writer.Must(x.B, http.MethodPost, "/"+x.name+"/_bulk?refresh=true", string(bulk))
		return nil
	}}
}

// now is just after the time of the newest log.
func (x *liveIndex) now() time.Time {
	return x.logs.Start.Add(x.logs.Period / time.Duration(x.logs.Count) * time.Duration(x.written)).Truncate(time.Second)
}

// query asks a source about a window that ends now.
func (x *liveIndex) query(source string, window time.Duration, steps string) string {
	return fmt.Sprintf("source=%s | where @timestamp >= '%s' and @timestamp <= '%s' | %s",
		source, x.now().Add(-window).Format(time.DateTime), x.now().Format(time.DateTime), steps)
}

func (x *liveIndex) refresh(name string, at harness.Endpoint, window time.Duration, steps string) Side {
	return Side{Name: name, Run: func() Answer { return x.PPLAt(name, at, x.query(x.name, window, steps)).Run() }}
}

// BenchmarkLive refreshes a sliding 18 hours of a day's logs.
func BenchmarkLive(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	logs := sample.Logs{Count: 4 * number("BENCH_DOCS", 500_000), Start: Start, Period: 24 * time.Hour, Seed: 1}
	day, proxy := newLiveIndex(s, "bench-live", logs, 0), harness.StartProxy(b, s.Node.URL, "")
	const overRex = "rex field=message '^(?<word>\\w+)' | stats count() by word"
	if work := "refresh of 90 minutes, at ten times the history"; s.Wants(work) {
		tenth := newLiveIndex(s, "bench-live-tenth", logs, logs.Count-logs.Count/10)
		const window = 90 * time.Minute
		s.Compare(work, 21, day.refresh("pplproxy", proxy.Endpoint, window, overRex).Unchecked(), day.write(),
			tenth.refresh("a tenth", proxy.Endpoint, window, overRex).Unchecked(), tenth.write()).AtMost("a tenth", 1.5, 0)
	}
	if work := "refresh of a query that is cheap anyway"; s.Wants(work) {
		const window, steps = 15 * time.Minute, "stats count() by service"
		s.Compare(work, 30, day.refresh("pplproxy", proxy.Endpoint, window, steps),
			day.refresh("no cache", proxy.Uncached(), window, steps), day.write()).AtMost("no cache", 1.2, 2*time.Millisecond)
	}
	for _, w := range []struct {
		name, steps string
		times       float64
	}{
		{"patterns", "patterns message method=brain mode=aggregation | fields patterns_field, pattern_count", 50},
		{"simple patterns", "patterns message mode=aggregation | fields patterns_field, pattern_count", 50},
		{"stats over rex", overRex, 50},
		{"stats over spath", "spath input=body path=user.plan output=plan | stats count() by plan", 50},
		{"stats over an unmapped field", "stats count() by extra.zone", 50},
		{"dedup over rex", "rex field=message '^(?<word>\\w+)' | dedup word | fields word, id", 50},
		{"histogram by service", "stats count() by span(@timestamp, 30m), service", 10},
	} {
		if s.Wants("first run of " + w.name) {
			day.compareFirstRuns(w.name, proxy, w.steps)
		}
		if s.Wants("refresh of " + w.name) {
			own := harness.StartProxy(b, s.Node.URL, "") // which has no slices yet
			day.compare(w.name, w.times, day.refresh("pplproxy", own.Endpoint, 18*time.Hour, w.steps), day.refresh("no cache", own.Uncached(), 18*time.Hour, w.steps))
		}
	}
}

// compareFirstRuns makes each run a new query, by a filter that drops nothing. A short window shows a fixed cost best.
func (x *liveIndex) compareFirstRuns(work string, proxy *harness.Proxy, steps string) {
	runs := 0
	first := func(name string, at harness.Endpoint) Side {
		return Side{Name: name, Run: func() Answer {
			runs++
			return x.refresh(name, at, 2*time.Hour, fmt.Sprintf("where id > -%d | %s", runs, steps)).Run()
		}}
	}
	x.Compare("first run of "+work, 7, first("pplproxy", proxy.Endpoint), first("no cache", proxy.Uncached())).AtMost("no cache", 1.2, 2*time.Millisecond)
}

// compare has the cached side follow each write, so that it is the one for which the node loads the new segment.
func (x *liveIndex) compare(work string, target float64, cached, uncached Side) {
	uncached.Run()
	var first []time.Duration
	for range 8 { // the first run is whole, and the next few make the slices
		x.write().Run()
		started := time.Now()
		cached.Run()
		first = append(first, time.Since(started))
	}
	x.write().Run()
	times := x.Compare("refresh of "+work, 15, cached, uncached, x.write()).Faster("no cache", target).Median
	worst := float64(slices.Max(first)) / float64(times["no cache"])
	x.Figure("slowest of the first 8 runs of "+work, fmt.Sprintf("%.2f× the time of no cache", worst), "at most 1.5×", worst <= 1.5)
}
