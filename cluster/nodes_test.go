package cluster

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestTheLibrarySendsNothingOfItsOwn(t *testing.T) {
	t.Setenv("OPENSEARCH_GO_NODE_STATS_INTERVAL", "5ms")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/asked" {
			t.Errorf("nobody asked for %s", r.URL)
		}
		w.Header().Set("Connection", "close") // which the library takes for a reason to check the node
	}))
	defer server.Close()
	c, err := New(Options{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Do(t.Context(), Request{Method: http.MethodGet, Path: "/asked"}); err != nil {
		t.Fatal(err)
	}
	time.Sleep(100 * time.Millisecond)
}
