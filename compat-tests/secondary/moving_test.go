package secondary

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestAStoreWhoseShardIsMovingIsNotBuiltAgain(t *testing.T) {
	f := setUp(t)
	f.load(f.index, 1, numbered(5, 0))
	target, _ := url.Parse(f.node.URL)
	node := httputil.NewSingleHostReverseProxy(target)
	var isMoving atomic.Bool
	var looks atomic.Int64
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isMoving.Load() || !strings.HasSuffix(r.URL.Path, "/_stats/store") {
			node.ServeHTTP(w, r)
			return
		}
		looks.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"_shards": {"total": 2, "successful": 0, "failed": 0}}`)
	}))
	t.Cleanup(relay.Close)
	f.proxy = harness.StartProxy(t, relay.URL, fmt.Sprintf("indexes: {prefix: %s, interval: 50ms}", f.stores))
	f.define("v", "", "v")
	f.catchUp("v")
	feeds := func() string {
		return f.node.Must(f, http.MethodGet, "/"+f.stores+"-catalog/_doc/catalog", nil).Get("_source.sources.*.entries.*.id").Str
	}
	before := feeds()

	isMoving.Store(true)
	f.eventually("looked twice", func() bool { return looks.Load() >= 2 })
	isMoving.Store(false)
	f.catchUp("v")
	if after := feeds(); before == "" || after != before {
		t.Errorf("the entries were those of %q, and are now those of %q", before, after)
	}
}
