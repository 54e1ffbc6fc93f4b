package security

import (
	"fmt"
	"net/http"
	"testing"

	"pplproxy/compat-tests/harness"
)

// moves takes an index from the secured node to an open one, with the rights that the manual lists.
func (s *secured) moves(t *testing.T) {
	open := harness.StartNode(t, harness.NodeOptions{Version: harness.SecuredVersion})
	s.Admin.Load(t, "orders", 2, "", []string{`{"n": 1}`, `{"n": 2}`})
	s.Admin.Must(t, http.MethodPut, "/_ingest/pipeline/daily", `{"processors": [{"set": {"field": "_index", "value": "daily"}}]}`)
	for user, role := range map[string]string{
		"mover": `"cluster_permissions": ["cluster_monitor", "cluster_composite_ops", "cluster_manage_index_templates", "cluster_manage_pipelines",
			"indices:admin/index_template/*", "cluster:admin/component_template/*", "cluster:admin/script/*",
			"cluster:admin/search/pipeline/*"],
			"index_permissions": [{"index_patterns": ["orders*", ".pplproxy-*"], "allowed_actions": ["indices_all"]}]`,
		"watcher": `"index_permissions": [{"index_patterns": ["orders*"], "allowed_actions": ["read"]}]`,
	} {
		s.user(t, user, fullRights)
		s.Configure(t, http.MethodPut, "roles/"+user, "{"+role+"}")
	}
	proxy := s.startProxy(t, fmt.Sprintf("connection.username: mover\nconnection.password: %s\nclusters: {new: {url: '%s'}}", password, open.URL))
	mover, watcher, stranger := proxy.As("mover", password), proxy.As("watcher", password), s.user(t, "stranger", fullRights)
	stranger.URL = proxy.URL
	const path, spec = "/_pplproxy/moves/m", `{"index": "orders*", "to": "new"}`
	refused := func(as harness.Endpoint, method, path string, body any) {
		t.Helper()
		if reply := as.Do(t, method, path, body); reply.Status != http.StatusForbidden && reply.Status != http.StatusUnauthorized {
			t.Errorf("%s %s: got %d %s", method, path, reply.Status, reply.Body)
		}
	}
	refused(proxy.Endpoint, http.MethodPut, path, spec)
	refused(watcher, http.MethodPut, path, spec)
	mover.Must(t, http.MethodPut, path, spec)
	watcher.Must(t, http.MethodGet, path, nil)
	refused(stranger, http.MethodGet, path, nil)
	refused(watcher, http.MethodPost, path+"/switch", nil)
	refused(watcher, http.MethodDelete, path, nil)

	mover.Must(t, http.MethodPost, path+"/switch", nil)
	mover.Must(t, http.MethodPut, "/orders/_doc/late", `{"n": 4}`)
	open.Must(t, http.MethodGet, "/orders/_doc/late", nil)
	mover.Must(t, http.MethodPost, path+"/revert", nil)
	mover.Must(t, http.MethodDelete, path, nil)
	expect(t, mover, "source=orders | stats sum(n)", "[[7]]")
}
