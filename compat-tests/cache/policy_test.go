package cache

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

// slowLogs makes a query take long enough to be sliced, on a cluster 30 ms away.
func (f *fixture) slowLogs() {
	var events []string
	for at := range 400 {
		events = append(events, event(at, at))
	}
	f.create("a", events...)
	f.set(func() {
		f.intercept = func(http.ResponseWriter, *http.Request) bool {
			time.Sleep(30 * time.Millisecond)
			return false
		}
	})
}

// slowly asks a query whose searches wait, which lets the cache see it as a costly one.
func (f *fixture) slowly(query string) {
	f.set(func() { f.hold = func(*http.Request) { time.Sleep(4 * time.Second) } })
	f.proxy.PPL(f, f.named(query))
	f.set(func() { f.hold = nil })
}

var reuse = regexp.MustCompile(`reused (\d+) of (\d+) slices`)

func TestADashboardIsSlicedOverSomeRunsWithoutBeingAsked(t *testing.T) {
	for name, steps := range map[string]string{
		"rows":  `rex field=line 'job (?<id>\d)' | stats count(), sum(n) by id`,
		"plain": "stats count(), sum(n) by k",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, "plain", "")
			f.slowLogs()
			window := func(run int) string {
				return "source=~a | where ts >= '" + minute(run) + "' and ts < '" + minute(380+run) + "' | " + steps
			}
			f.slowly(window(0))
			if name == "plain" {
				f.slowly(window(1))
			}
			var statuses []string
			for run := 2; run < 12; run++ {
				statuses = append(statuses, f.ask(window(run)))
				if !strings.Contains(statuses[len(statuses)-1], "later runs") && run > 2 {
					break
				}
			}
			first, last := statuses[0], statuses[len(statuses)-1]
			if !strings.Contains(first, "reused 0 of") || !strings.Contains(first, "later runs") ||
				!reuse.MatchString(last) || strings.Contains(last, "reused 0") || strings.Contains(last, "later runs") {
				t.Errorf("got:\n%s", strings.Join(statuses, "\n"))
			}
		})
	}
}

func TestNoStoreMakesNoSlices(t *testing.T) {
	t.Parallel()
	f := setUp(t, "admin", "")
	f.slowLogs()
	f.proxy = f.proxy.With("Cache-Control", "no-store")
	const query = `source=~a | rex field=line 'job (?<id>\d)' | stats count() by id`
	f.slowly(query)
	const want = `fwd=miss; detail="not checked or kept: the request says no-store. not sliced: the request says no-store"`
	if status := f.ask(query); status != want {
		t.Errorf("got %s", status)
	}
}

func TestExplainSaysWhatTheCacheWouldDo(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("a", event(0, 1))
	expect := func(query, want string) {
		t.Helper()
		if got := f.proxy.Explain(t, f.named(query)).Get("pplproxy.cache").Str; got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	const notSliced = ". not sliced: it has not been repeated enough"
	expect(count, "checked first: it is the first query of its source"+notSliced)
	f.expect(count, stored)
	expect(count, "checked first: it has an earlier answer"+notSliced)
	expect("source=~a | fields n", "checked beside the search: it is new")
	expect("source=~a | where rand() < 2", "fwd=bypass; detail=random")
}
