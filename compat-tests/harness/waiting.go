package harness

import (
	"net/http"
	"testing"
	"time"
)

// Eventually waits until something holds, and fails the test after a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for: %s", what)
		}
	}
}

// AwaitClosedContexts fails the test if search contexts stay open on some indices. Before a
// cluster that seems distant, the proxy closes them after its answer has left.
func (e Endpoint) AwaitClosedContexts(t testing.TB, indices string) {
	t.Helper()
	const patience = 5 * time.Second // far less than a context takes to expire
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		open := e.Must(t, http.MethodGet, "/"+indices+"/_stats/search?expand_wildcards=all", nil).Get("_all.total.search.open_contexts").Raw
		if open == "0" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s search contexts are left open on %s", open, indices)
		}
	}
}
