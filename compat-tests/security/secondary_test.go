package security

import (
	"encoding/hex"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func (s *secured) secondaryIndices(t *testing.T) {
	const route = "/_pplproxy/indexes/pins"
	s.user(t, "keeper", fullRights)
	s.Configure(t, http.MethodPut, "roles/keeper", `{"cluster_permissions": ["cluster:monitor/state", "cluster_composite_ops"],
		"index_permissions": [
		{"index_patterns": ["people"], "allowed_actions": ["read", "indices_monitor", "indices:admin/mappings/get", "indices:admin/refresh*"]},
		{"index_patterns": [".pplproxy-*"], "allowed_actions": ["indices_all"]}]}`)
	proxy := s.startProxy(t, "connection.username: keeper\nconnection.password: "+password+"\nindexes.interval: 100ms")
	defer proxy.Kill()
	keeper := proxy.As("keeper", password)
	keeper.Must(t, http.MethodPut, route, `{"source": "people", "path": "extra.pin"}`)
	defer keeper.Must(t, http.MethodDelete, route, nil)
	harness.Eventually(t, "the index is ready", func() bool {
		status := keeper.Must(t, http.MethodGet, route, nil)
		if status.Get("state").Str == "failed" {
			t.Fatal(status.Body)
		}
		return status.Get("state").Str == "ready"
	})

	const query = "source=people | where extra.pin = 'pin7' | fields id"
	s.user(t, "unruled", fullRights)
	expect(t, proxy.As("unruled", password), query, "[[7]]")
	if explained := proxy.As("unruled", password).Explain(t, query).Body; !strings.Contains(explained, "secondaryIndex") {
		t.Errorf("a caller without rules does not use the index: %s", explained)
	}
	s.user(t, "masked", fullRights, `"masked_fields": ["extra.pin::/pin/::no"]`)
	expect(t, proxy.As("masked", password), "source=people | where extra.pin = 'no7' | fields id", "[[7]]")
	expect(t, proxy.As("masked", password), query, "[]")

	s.user(t, "everywhere", fullRights)
	s.Configure(t, http.MethodPut, "roles/everywhere",
		`{"index_permissions": [{"index_patterns": ["*"], "allowed_actions": ["read"], `+noSalary+`}]}`)
	read := s.Node.As("everywhere", password).Must(t, http.MethodGet, "/.pplproxy-secondary-*/_search?size=1000&expand_wildcards=all", nil)
	if read.Get("hits.hits.#").Int() < 2*people || strings.Contains(read.Body, `pin7"`) ||
		strings.Contains(read.Body, hex.EncodeToString([]byte("pin7"))) {
		t.Errorf("a role on * reads %.2000s", read.Body)
	}
}
