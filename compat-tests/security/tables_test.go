package security

import (
	"net/http"
	"strings"
	"testing"
)

// tables has writers with rights on their own indices alone, and a service identity with those that the manual lists.
func (s *secured) tables(t *testing.T) {
	on := func(index, rights string) string {
		return `{"index_patterns": ["` + index + `"], "allowed_actions": [` + rights + `]}`
	}
	for user, rights := range map[string]string{
		"keeper": on("ledger*", `"get", "indices:admin/aliases/get", "indices:monitor/settings/get", "indices:admin/refresh*"`) + "," +
			on(".pplproxy-deletes", `"create_index", "crud"`),
		"clerk":   on("ledger*", `"write", "indices:admin/mappings/get"`),
		"adder":   on("ledger*", `"indices:data/write/index", "indices:data/write/bulk*", "indices:admin/mappings/get"`),
		"shipper": on("shipped", `"create_index", "write"`),
	} {
		s.user(t, user, fullRights)
		s.Configure(t, http.MethodPut, "roles/"+user, `{"cluster_permissions": ["cluster_composite_ops"], "index_permissions": [`+rights+`]}`)
	}
	s.Admin.Load(t, "ledger", 1, `{"_meta": {"pplproxy_table":
		{"format_version": 1, "primary_key": ["id"], "merge_engine": "version", "version_column": "v"}},
		"properties": {"id": {"type": "keyword"}, "v": {"type": "long"}, "_pplproxy": {"type": "boolean"}}}`, nil)
	s.Admin.Must(t, http.MethodPut, "/ledger/_settings", `{"gc_deletes": "1h"}`)
	proxy := s.startProxy(t, "tables: ['ledger*']\nconnection.username: keeper\nconnection.password: "+password)
	clerk := proxy.As("clerk", password)
	clerk.Must(t, http.MethodPost, "/ledger/_doc", `{"id": "a", "v": 5}`)
	clerk.Must(t, http.MethodDelete, "/ledger/_doc/a", nil)
	adder := proxy.As("adder", password)
	if reply := adder.Do(t, http.MethodDelete, "/ledger/_doc/b?version=9&version_type=external", nil); reply.Status != 403 {
		t.Errorf("a delete without the right gives %d %s", reply.Status, reply.Body)
	}
	s.Admin.Must(t, http.MethodPost, "/ledger/_close", nil)
	s.Admin.Must(t, http.MethodPost, "/ledger/_open", nil)
	for id, want := range map[string]string{"a": "noop", "b": "created"} {
		if reply := clerk.Must(t, http.MethodPost, "/ledger/_doc", `{"id": "`+id+`", "v": 4}`); reply.Get("result").Str != want {
			t.Errorf("the row %s gives %s, want %s", id, reply.Body, want)
		}
	}
	proxy.As("shipper", password).Must(t, http.MethodPost, "/shipped/_doc", `{}`)

	alone := s.startProxy(t, "tables: ['ledger*']")
	for user, index := range map[string]string{"clerk": "ledger", "shipper": "shipped"} {
		reply := alone.As(user, password).Do(t, http.MethodPost, "/"+index+"/_doc", `{"id": "a", "v": 4}`)
		if reply.Status != http.StatusForbidden || !strings.Contains(reply.Body, "service identity") {
			t.Errorf("without a service identity, %s gets %d %s", user, reply.Status, reply.Body)
		}
	}
}
