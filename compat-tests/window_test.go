package compat

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"pplproxy/compat-tests/harness"
)

// meddler stands before the node, and adds a document after each aggregation.
func meddler(t *testing.T, node harness.Endpoint, index string, refuseSnapshots bool, added *atomic.Int64) string {
	target, _ := url.Parse(node.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuseSnapshots && strings.HasSuffix(r.URL.Path, "point_in_time") {
			http.Error(w, `{"error": {"type": "security_exception", "reason": "no permissions"}}`, http.StatusForbidden)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		if bytes.Contains(body, []byte(`"aggs"`)) {
			if _, err := node.Try(http.MethodPost, "/"+index+"/_doc?refresh=true", `{"shop": 1, "sum": 100}`); err != nil {
				t.Error(err)
			}
			added.Add(1)
		}
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEventStatsAgreesWithItsRowsWhileDocumentsArrive(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "sales"
	node.Load(t, index, 2, "", []string{`{"shop": 1, "sum": 1}`, `{"shop": 1, "sum": 2}`})
	for _, refuseSnapshots := range []bool{false, true} {
		var added atomic.Int64
		proxy := harness.StartProxy(t, meddler(t, node, index, refuseSnapshots, &added), "").Endpoint
		for _, by := range []string{"", " by shop"} {
			reply := proxy.PPL(t, "source="+index+" | eventstats sum(sum) as total"+by+" | fields sum, total")
			var sum int64
			for _, cell := range reply.Get("datarows.#.0").Array() {
				sum += cell.Int()
			}
			if sum == 0 || reply.Get("datarows.0.1").Int() != sum {
				t.Errorf("snapshots refused: %t; the total%s is not that of the rows: %s", refuseSnapshots, by, reply.Body)
			}
		}
		if !refuseSnapshots && added.Load() == 0 {
			t.Error("no aggregation was sent, so no document arrived between the reads")
		}
	}
}
