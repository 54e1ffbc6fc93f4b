package secondary

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"pplproxy/compat-tests/harness"
)

// The node loses all that came after the last flush, and hands those sequence numbers out again.
func TestCrashWithAnAsynchronousTranslog(t *testing.T) {
	if os.Getenv("PPLPROXY_TEST_RESTARTS") == "" {
		t.Skip("`make test-moves` runs this")
	}
	node := harness.StartNode(t, harness.NodeOptions{})
	f := &fixture{T: t, node: node.Endpoint, index: "logs", stores: "own"}
	f.node.Must(f, http.MethodPut, "/logs", `{"mappings": `+mapping+`,
		"settings": {"number_of_replicas": 0, "translog.durability": "async", "translog.sync_interval": "1h"}}`)
	write := func(first, last int) {
		var lines []string
		for n := first; n <= last; n++ {
			lines = append(lines, fmt.Sprintf(`{"index": {"_id": "%d"}}`, n), fmt.Sprintf(`{"id": %d, "v": %d}`, n, n))
		}
		f.write(lines...)
	}
	commit := func() { f.node.Must(f, http.MethodPost, "/logs/_flush", nil) }
	crash := func(survivors int64) {
		node.Restart(t)
		f.eventually("had its shard back", func() bool { return f.node.Do(f, http.MethodGet, "/logs/_count", nil).Status == http.StatusOK })
		if count := f.node.Must(f, http.MethodGet, "/logs/_count", nil).Get("count").Int(); count != survivors {
			t.Fatalf("%d documents survived the crash, not %d", count, survivors)
		}
	}
	f.start("")
	tail := f.proxy.Follow(t, "source=logs | eval n = id | fields n")
	write(1, 200)
	commit()
	tail.Expect(1, 200)

	// These hide two documents while the index is built.
	f.write(`{"delete": {"_id": "5"}}`, `{"index": {"_id": "6"}}`, `{"id": 201, "v": 201}`)
	write(202, 300)
	tail.Expect(201, 300)
	f.define("v", "", "v")
	f.eventually("indexed what is committed", func() bool {
		return f.node.Do(f, http.MethodGet, "/own-entries-*/_count?expand_wildcards=all", nil).Get("count").Int() > 190
	})
	crash(200)
	write(1001, 1150) // beyond the numbers that were seen
	tail.Expect(1001, 1150)
	commit()
	f.catchUp("v")
	f.expect("where v in (5, 6, 201, 250, 1001, 1150)", "[5,6,1001,1150]")
	if !f.usesIndex("where v = 5") {
		t.Error("the index is not used")
	}

	write(2001, 2100)
	tail.Expect(2001, 2100)
	crash(350)
	write(3001, 3010) // short of them
	tail.Expect(3001, 3010)
	f.expect("where v in (2001, 3001)", "[3001]")
}
