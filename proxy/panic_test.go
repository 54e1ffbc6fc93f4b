package proxy

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/coordinator"
	"pplproxy/engine"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func TestAPanicFailsOneQuery(t *testing.T) {
	node := httptest.NewServer(http.NotFoundHandler())
	defer node.Close()
	upstream, err := cluster.New(cluster.Options{URL: node.URL})
	if err != nil {
		t.Fatal(err)
	}
	pool := &coordinator.Pool{Budget: 1 << 20, SpillAfter: 1 << 20}
	known, err := catalog.New(cluster.Set{"": upstream}, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(engine.Options{Catalog: known, Pool: pool, Limits: syntax.Limits{Depth: 10}})
	heldAtPanic := int64(0)
	e.Chain = []engine.Middleware{func(ctx context.Context, q *engine.Query, _ engine.Answerer) (*engine.Result, error) {
		e.Chain = nil
		var unclosed plan.Rows
		unclosed, err = q.Open(ctx, q.Plan.Root)
		heldAtPanic = pool.Used()
		panic(unclosed != nil)
	}}
	s := NewServer(upstream)
	s.Engine = e
	s.Limits = Limits{Body: 1 << 10, QueryLength: 1 << 10, QueryTime: time.Hour, Concurrent: 1}
	handler := s.Handler()
	for _, status := range []int{http.StatusInternalServerError, http.StatusOK} {
		w, body := httptest.NewRecorder(), `{"query": "makeresults count=5 | streamstats count() as n | sort - n"}`
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/_plugins/_ppl", strings.NewReader(body)))
		if w.Code != status || heldAtPanic == 0 || pool.Used() != 0 {
			t.Errorf("got %d %s, with %d of %d bytes still held", w.Code, w.Body, pool.Used(), heldAtPanic)
		}
	}
}
