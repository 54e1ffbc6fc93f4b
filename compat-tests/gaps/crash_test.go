package gaps

import (
	"net/http"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestNumbersThatACrashHandsOutAgainAreLookedAtAgain(t *testing.T) {
	node := harness.StartNode(t, harness.NodeOptions{})
	f := setUpOn(t, node.Endpoint, "own_", "plugin")
	for _, index := range []string{"~lossy", "~safe"} {
		f.direct(http.MethodPut, "/"+index,
			`{"settings": {"number_of_replicas": 0, "translog.durability": "async", "translog.sync_interval": "1h"},
			"mappings": `+tagged+`}`)
		f.write(index, 3, `{"tag": "ok"}`)
		f.direct(http.MethodPost, "/"+index+"/_flush", "")
	}
	f.write("~lossy", 2, `{"tag": "ok"}`)
	f.expectLooks(8, "source=~lossy,~safe | stats count() by tag", `[[8,"ok"]]`)
	node.Restart(t)
	f.direct(http.MethodGet, "/_cluster/health/~*?wait_for_status=green&timeout=2m", "")
	f.write("~lossy", 2, `{"tag": ["ok", "too long"]}`)
	f.expect("source=~lossy | stats count() by tag", `[[5,"ok"],[2,"too long"]]`)
	f.write("~safe", 1, `{"tag": "ok"}`)
	f.expectLooks(1, "source=~safe | stats count() by tag", `[[4,"ok"]]`)
}
