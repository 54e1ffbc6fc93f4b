package endpoint

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// stalled returns a proxy whose searches hang. arrived gets one value per search,
// and dropped one when the proxy gives it up. A guest may not use _tasks.
func stalled(t *testing.T, f fixture) (proxy harness.Endpoint, arrived, dropped chan struct{}) {
	arrived, dropped = make(chan struct{}, 100), make(chan struct{}, 100)
	upstream := f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !isSearch(r) {
			return r.Header.Get("Authorization") == "guest" && forbid(w)
		}
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		<-r.Context().Done()
		dropped <- struct{}{}
		return true
	})
	return f.proxy(t, upstream, ""), arrived, dropped
}

func TestCancelThroughTasks(t *testing.T) {
	f := newFixture(t)
	proxy, arrived, dropped := stalled(t, f)
	const listing = "/_tasks?actions=cluster:admin/opensearch/ppl&detailed=true"
	for _, byID := range []bool{true, false} {
		done := make(chan harness.Reply)
		go func() {
			reply, _ := proxy.Try("POST", ppl, map[string]string{"query": f.query("| head"), "queryId": "q1"})
			done <- reply
		}()
		<-arrived
		tasks := proxy.Must(t, "GET", listing, nil).Get("nodes.*.tasks")
		id := tasks.Get("@keys.0").Str
		equal(t, "description", tasks.Get("*.description").Str, "PPL [queryId=q1]: "+f.query("| head"))
		equal(t, "by id", proxy.Must(t, "GET", "/_tasks/"+id, nil).Get("task.cancellable").Bool(), true)
		equal(t, "other actions", strings.Contains(proxy.Must(t, "GET", "/_tasks?actions=*bulk*", nil).Body, id), false)

		cancel := "/_tasks/_cancel?actions=*/ppl"
		if byID {
			cancel = "/_tasks/" + strings.Replace(id, ":", "%3A", 1) + "/_cancel"
		}
		guest := proxy.With("Authorization", "guest")
		equal(t, "a guest lists", guest.Do(t, "GET", listing, nil).Status, 403)
		equal(t, "a guest cancels", guest.Do(t, "POST", cancel, nil).Status, 403)
		contains(t, "still running", proxy.Must(t, "GET", listing, nil).Body, id)

		contains(t, "cancelled", proxy.Must(t, "POST", cancel, nil).Body, id)
		refused(t, <-done, 400, "cancelled")
		<-dropped
		equal(t, "gone", strings.Contains(proxy.Must(t, "GET", listing, nil).Body, id), false)
	}
}

func TestDisconnectStopsTheSearch(t *testing.T) {
	f := newFixture(t)
	proxy, arrived, dropped := stalled(t, f)
	ctx, disconnect := context.WithCancel(t.Context())
	go func() {
		<-arrived
		disconnect()
	}()
	request, err := http.NewRequestWithContext(ctx, "POST", proxy.URL+ppl, strings.NewReader(`{"query": "`+f.query("| head")+`"}`))
	check(t, err)
	if _, err := http.DefaultClient.Do(request); err == nil {
		t.Fatal("the stalled query was answered")
	}
	harness.Eventually(t, "the search is dropped", func() bool { return len(dropped) > 0 })
}

func TestTimeoutIsNotRetried(t *testing.T) {
	f := newFixture(t)
	proxy, _, _ := stalled(t, f)
	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.ppl.query.timeout": "50ms"}}`)
	refused(t, proxy.PPL(t, f.query("| head")), 400, "timed out after 50ms")
}
