package cache

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// The node loses all that came after the last flush. As many other documents then get the same numbers and times.
func TestCrashWithAnAsynchronousTranslog(t *testing.T) {
	if os.Getenv("PPLPROXY_TEST_RESTARTS") == "" {
		t.Skip("`make test-moves` runs this")
	}
	node := harness.StartNode(t, harness.NodeOptions{})
	t.Setenv("PPLPROXY_TEST_NODE", node.URL)
	// A subtest cleans up while the restarted node still runs.
	t.Run("cached sum", func(t *testing.T) { sumAcrossACrash(t, node) })
}

func sumAcrossACrash(t *testing.T, node *harness.OwnNode) {
	f := setUp(t, "plain", "")
	f.direct(http.MethodPut, "/~a", `{"settings": {"number_of_replicas": 0, "translog.durability": "async", "translog.sync_interval": "1h"},
		"mappings": {"properties": {"ts": {"type": "date"}}}}`)
	write := func(from, to, n int) {
		var bulk strings.Builder
		for at := from; at < to; at++ {
			fmt.Fprintf(&bulk, "{\"index\": {}}\n%s\n", event(at, n))
		}
		f.direct(http.MethodPost, "/~a/_bulk?refresh=true", bulk.String())
	}
	query := fmt.Sprintf("source=~a | where ts >= '%s' and ts < '%s' | stats sum(n)", minute(0), minute(100))
	write(0, 50, 1)
	f.direct(http.MethodPost, "/~a/_flush", "")
	write(50, 100, 10)
	f.expectRows(query, "[[550]]", sliced)
	f.expectReuse(query, "hit")
	f.expectSource(query, "they had 0 of 100", kept)

	node.Restart(t)
	f.direct(http.MethodGet, "/_cluster/health/~a?wait_for_status=green", "")
	write(50, 100, 1000)
	if count := f.node.Must(t, http.MethodGet, f.named("/~a/_count"), nil).Get("count").Int(); count != 100 {
		t.Fatalf("the crash lost nothing: there are %d documents", count)
	}
	f.expectRows(query, "[[50050]]", sliced)
	f.expectRows(query, "[[50050]]", kept)
}
