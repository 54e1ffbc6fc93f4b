package cache

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const count = "source=~a | stats count()"

func TestWhatIsCachedAndWhyNot(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("a", `{"n": 9223372036854775807}`)
	f.expect(count, stored)
	f.expect("SOURCE = ~a   |  STATS count()  // again", "hit")
	f.expect("source=~a | stats count() as other", stored)
	f.expect("source=~a | where rand() < 2 | stats count()", "fwd=bypass; detail=random")
	for range 2 {
		f.expect("source=~a | eval year = year(now()) | fields year", "fwd=miss")
		if reply := f.proxy.PPL(t, f.named("source=~a | eval m = n + 1")); reply.Status != http.StatusBadRequest || strings.Contains(reply.Header.Get("Cache-Status"), "hit") {
			t.Errorf("an error gives %d, %s", reply.Status, reply.Header.Get("Cache-Status"))
		}
	}
	f.proxy = f.proxy.With("Cache-Control", "no-cache")
	f.expect(count, "fwd=request")

	f = setUp(t, "admin", "cache: {enabled: false}")
	f.create("a")
	f.expect(count, "fwd=bypass")
}

func TestNoAnswerCrossesIdentities(t *testing.T) {
	f := setUp(t, "ann", "")
	f.create("a", `{"n": 1}`)
	f.expect(count, stored)
	ann := f.proxy
	for name, value := range map[string]string{"Authorization": "bob", "Cookie": "session=1", "opendistro_security_impersonate_as": "bob"} {
		f.proxy = ann.With(name, value)
		f.expect(count, stored)
	}
	f.set(func() { f.revoked = "ann" })
	if reply := ann.With("Cache-Control", "max-stale=600").PPL(t, f.named(count)); reply.Status != http.StatusForbidden {
		t.Errorf("a revoked caller gets %d %s", reply.Status, reply.Body)
	}
}

func TestMaxStaleAcceptsOlderDataButNotOlderRights(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("a", `{"k": "x"}`)
	f.direct(http.MethodPut, "/~a/_alias/~view", "")
	const query = "source=~view | stats count()"
	f.expect(query, stored)
	f.direct(http.MethodPost, "/~a/_doc?refresh=true", `{"k": "y"}`)
	lenient := f.proxy.With("Cache-Control", "max-stale=600")
	if reply := lenient.PPL(t, f.named(query)); reply.Get("datarows.0.0").Int() != 1 || !strings.Contains(reply.Header.Get("Cache-Status"), "hit; ttl=-") {
		t.Errorf("max-stale gives %s, %s", reply.Body, reply.Header.Get("Cache-Status"))
	}
	if reply := f.proxy.With("Cache-Control", "max-stale=0").PPL(t, f.named(query)); reply.Get("datarows.0.0").Int() != 2 {
		t.Errorf("max-stale=0 gives %s", reply.Body)
	}
	f.direct(http.MethodPut, "/~a/_alias/~view", `{"filter": {"term": {"k": "none"}}}`)
	if reply := lenient.PPL(t, f.named(query)); reply.Get("datarows.0.0").Int() != 0 {
		t.Errorf("max-stale outlives an alias filter: %s", reply.Body)
	}
}

func TestEqualQueriesRunOnceAndSurviveADisconnect(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("a", `{"n": 1}`)
	arrived, release := make(chan struct{}, 16), make(chan struct{})
	f.set(func() {
		f.hold = func(r *http.Request) {
			arrived <- struct{}{}
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
	})
	body := f.named(`{"query": "` + count + `"}`)
	leaving, leave := context.WithCancel(t.Context())
	first, _ := http.NewRequestWithContext(leaving, http.MethodPost, f.proxy.URL+"/_plugins/_ppl", strings.NewReader(body))
	first.Header = f.proxy.With("Content-Type", "application/json").Header
	var callers sync.WaitGroup
	callers.Go(func() {
		if response, err := http.DefaultClient.Do(first); err == nil {
			_ = response.Body.Close()
		}
	})
	<-arrived
	for range 5 {
		callers.Go(func() {
			if reply, err := f.proxy.Try(http.MethodPost, "/_plugins/_ppl", body); err != nil || reply.Get("datarows.0.0").Int() != 1 {
				t.Errorf("a waiting caller gets %v %s", err, reply.Body)
			}
		})
	}
	time.Sleep(300 * time.Millisecond) // lets them join; the outcome is the same if they come later
	leave()
	<-arrived
	close(release)
	callers.Wait()
	if searches := f.takeSearches(); len(searches) != 2 {
		t.Errorf("searched %v, want once for the caller who left and once for the rest", searches)
	}
}

func TestASlidingWindowIsKeptOnlyOnceItStops(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("logs", event(10, 1))
	var statuses []string
	for _, from := range []int{1, 2, 3, 4, 5, 5, 5} {
		statuses = append(statuses, withoutReasons(f.ask("source=~logs | where ts >= '"+minute(from)+"' | stats count()")))
	}
	const stored = "fwd=miss; stored"
	if want := []string{stored, stored, stored, "fwd=miss", "fwd=miss", stored, "hit"}; !slices.Equal(statuses, want) {
		t.Errorf("got %q, want %q", statuses, want)
	}
}

func TestANewQueryOfABusySourceIsKeptOnlyWhenRepeated(t *testing.T) {
	f := setUp(t, "plain", "")
	f.create("logs", event(0, 0))
	for n := range 4 {
		f.direct(http.MethodPost, "/~logs/_doc?refresh=true", event(n, n))
		f.ask("source=~logs | stats count()")
	}
	const query = "source=~logs | stats max(n)"
	for _, status := range []string{"fwd=miss", stored, "hit"} {
		f.expect(query, status)
	}
}
