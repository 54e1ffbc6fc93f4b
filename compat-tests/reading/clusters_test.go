package reading

import (
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// TestUnusualClusters has a node of its own, which is also its own remote cluster.
func TestUnusualClusters(t *testing.T) {
	transport := harness.FreeAddress(t)
	node := harness.StartNode(t, harness.NodeOptions{Settings: []string{"transport.port=" + transport[strings.IndexByte(transport, ':')+1:]}})
	set := func(t *testing.T, settings map[string]any) {
		node.Must(t, http.MethodPut, "/_cluster/settings", map[string]any{"persistent": settings})
	}
	set(t, map[string]any{
		"cluster.remote.far.seeds": transport, "cluster.remote.far.skip_unavailable": true,
		"cluster.remote.gone.seeds": harness.FreeAddress(t), "cluster.remote.gone.skip_unavailable": true,
	})
	node.Load(t, "events-1", 2, eventFields, events(0, 25, ""))
	node.Load(t, "events-2", 2, eventFields, events(25, documents, ""))
	all := startProxies(t, node.Endpoint)

	t.Run("remote indices", func(t *testing.T) {
		all.expectEvents(t, "far:events-*")
		all.expectEvents(t, "events-1,far:events-2")
	})
	t.Run("a skipped remote is an error", func(t *testing.T) {
		for _, source := range []string{"gone:events-1", "events-1,gone:events-2", "events-1,far:absent"} {
			reply := all[0].PPL(t, "source="+source+" | stats count()")
			if reply.Status != http.StatusServiceUnavailable || !strings.Contains(reply.Body, "was skipped") {
				t.Errorf("%s: HTTP %d: %s", source, reply.Status, reply.Body)
			}
		}
	})
	t.Run("what field capabilities do not tell", func(t *testing.T) {
		long := strings.Repeat("x", 101)
		node.Load(t, "odd", 1, `{"properties": {"n": {"type": "long"}, "day": {"type": "date", "format": "dd.MM.yyyy"},
			"at": {"type": "date", "format": "epoch_second"}, "k": {"type": "keyword", "ignore_above": 100},
			"line": {"type": "text"}, "says": {"type": "alias", "path": "line"}}}`,
			[]string{`{"n": 1, "day": "02.03.2024", "at": 1700000000, "k": "` + long + `", "line": "one"}`, `{"n": 2, "k": "b", "line": "two"}`})
		all.expect(t, "source=far:odd | fields day, at, says", `[["2024-03-02 00:00:00","2023-11-14 22:13:20","one"],[null,null,"two"]]`)
		all.expect(t, "source=far:odd | where at > '2023-01-01 00:00:00' and length(says) = 3 | fields n", "[[1]]")
		all.expect(t, "source=far:odd | stats count() by k", `[[1,"b"],[1,"`+long+`"]]`)
	})
	t.Run("what a remote index holds is not taken for _source", func(t *testing.T) {
		node.Load(t, "rewritten", 1, `{"dynamic": false, "properties": {"id": {"type": "long"}, "k": {"type": "keyword", "ignore_above": 3},
			"low": {"type": "keyword", "normalizer": "lowercase"}, "word": {"type": "keyword", "null_value": "none"},
			"n": {"type": "long", "null_value": 7}, "o": {"properties": {"at": {"type": "date", "format": "epoch_second"}}},
			"in": {"type": "nested", "properties": {"day": {"type": "date", "format": "dd.MM.yyyy"}}}}}`, []string{
			`{"id": 1, "k": "long", "low": "A", "word": null, "n": null, "o": {"at": 1700000000}, "in": [{"day": "02.03.2024"}], "late": 1}`,
			`{"id": 2, "k": ["ok", "long"], "low": "a", "word": "w", "n": 1}`,
		})
		node.Must(t, http.MethodPut, "/rewritten/_mapping", `{"properties": {"late": {"type": "long"}}}`)
		for query, rows := range map[string]string{
			"where k = 'long' | stats count()":     "[[2]]",
			"stats count() by k":                   `[[2,"long"],[1,"ok"]]`,
			"stats count() by low":                 `[[1,"A"],[1,"a"]]`,
			"where low != 'a' | fields id":         "[[1]]",
			"fields word, n":                       `[[null,null],["w",1]]`,
			"stats sum(n), count(word), sum(late)": "[[1,1,1]]",
			"where isnull(n) | fields id":          "[[1]]",
			"where n > 0 | stats count()":          "[[1]]",
			"head 1 | fields o, `in.day`":          `[[{"at":"2023-11-14 22:13:20"},"2024-03-02 00:00:00"]]`,
			"head 1 | fields `in`":                 `[[[{"day":"02.03.2024"}]]]`,
		} {
			all.expect(t, "source=far:rewritten | "+query, rows)
		}
	})
	t.Run("low limits", func(t *testing.T) {
		set(t, map[string]any{"search.max_buckets": 3, "indices.query.bool.max_clause_count": 3})
		set(t, map[string]any{"search.default_keep_alive": "1m", "point_in_time.max_keep_alive": "1m"})
		startProxies(t, node.Endpoint).expectEvents(t, "events-*")
	})
}
