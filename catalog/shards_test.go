package catalog

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pplproxy/cluster"
	"pplproxy/compat-tests/harness"
)

// The faults are what a node that restarts answers. None counts as a failed shard.
func TestAnIndexThatIsStartingHasNoHistory(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "orders"
	node.Load(t, index, 2, "", slices.Repeat([]string{`{}`}, 20))
	withOneMissing := func(indices string) string {
		return `{"_shards":{"total":2,"successful":1,"failed":0},"indices":{` + indices + `}}`
	}
	for _, c := range []struct {
		name    string
		fault   func(stats harness.Reply) string
		isWhole bool
	}{
		{"a replica is unassigned", func(stats harness.Reply) string {
			return regexp.MustCompile(`"total":\d+`).ReplaceAllString(stats.Body, `"total":4`)
		}, true},
		{"the last primary is unassigned", func(stats harness.Reply) string {
			return withOneMissing(`"` + index + `":{"uuid":"u","shards":{"0":` + stats.Get("indices.*.shards.0").Raw + `}}`)
		}, false},
		{"all are unassigned", func(harness.Reply) string { return withOneMissing("") }, false},
		{"a primary is recovering", func(stats harness.Reply) string {
			return strings.Replace(stats.Body, "STARTED", "INITIALIZING", 1)
		}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				reply, err := node.Try(r.Method, r.RequestURI, nil)
				if err != nil {
					t.Error(err)
				} else if strings.Contains(r.URL.Path, "_stats") {
					reply.Body = c.fault(reply)
				}
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write([]byte(reply.Body))
			}))
			defer relay.Close()
			upstream, err := cluster.New(cluster.Options{URL: relay.URL})
			if err != nil {
				t.Fatal(err)
			}
			states, err := States(t.Context(), upstream, index+"*")
			state, listed := states[index]
			if err != nil || !listed || (state.History != "") != c.isWhole || (state.Documents == 20) != c.isWhole {
				t.Errorf("got %+v, %v", states, err)
			}
		})
	}
}
