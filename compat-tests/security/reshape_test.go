package security

import (
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// reshape has a reader whose role names the index itself, and who may see only some of its documents.
func (s *secured) reshape(t *testing.T) {
	s.Admin.Load(t, "stock", 2, `{"properties": {"team": {"type": "keyword"}, "n": {"type": "keyword"}}}`,
		[]string{`{"team": "red", "n": "1"}`, `{"team": "blue", "n": "2"}`, `{"team": "blue", "n": "secret"}`})
	for user, role := range map[string]string{
		"reshaper": `"cluster_permissions": ["cluster_monitor", "cluster_composite_ops", "cluster_manage_index_templates",
			"cluster_manage_pipelines", "indices:admin/index_template/*"],
			"index_permissions": [{"index_patterns": ["stock*", ".pplproxy-*"], "allowed_actions": ["indices_all"]}]`,
		"counter": `"index_permissions": [{"index_patterns": ["stock"], "allowed_actions": [` + fullRights + `], ` + onlyRed + `}]`,
	} {
		s.user(t, user, fullRights)
		s.Configure(t, http.MethodPut, "roles/"+user, "{"+role+"}")
	}
	proxy := s.startProxy(t, "connection.username: reshaper\nconnection.password: "+password)
	reshaper, counter := proxy.As("reshaper", password), proxy.As("counter", password)
	const path = "/_pplproxy/moves/stock"
	const spec = `{"index": "stock", "to": "upstream", "mappings": {"properties": {"n": {"type": "long"}}}}`

	plan := reshaper.Must(t, http.MethodPut, path+"?dry_run=true", spec)
	if got := plan.Get("[can_start,rejected.#.id]").Raw; got != `[true,["3"]]` {
		t.Errorf("the plan has %s: %s", got, plan.Body)
	}
	reply := counter.Do(t, http.MethodPut, path+"?dry_run=true", spec)
	if reply.Get("can_start").Bool() || strings.Contains(reply.Body, "secret") {
		t.Errorf("a reader's plan: %s", reply.Body)
	}
	reshaper.Must(t, http.MethodPut, path, spec)
	harness.Eventually(t, "a rejected document", func() bool { return reshaper.Must(t, http.MethodGet, path, nil).Get("rejected.0").Exists() })
	if status := counter.Must(t, http.MethodGet, path, nil); strings.Contains(status.Body, "secret") {
		t.Errorf("a reader's status: %s", status.Body)
	}
	reshaper.Must(t, http.MethodPost, path+"/switch?set_aside=true&timeout=5m", nil)
	reshaper.Must(t, http.MethodDelete, path, nil)
	expect(t, reshaper, "source=stock | stats sum(n)", "[[3]]")
	expect(t, counter, "source=stock | stats sum(n)", "[[1]]")
}
