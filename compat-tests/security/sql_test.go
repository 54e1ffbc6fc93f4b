package security

import (
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func postSQL(t *testing.T, as harness.Endpoint, body map[string]any) harness.Reply {
	t.Helper()
	return as.Do(t, http.MethodPost, "/_plugins/_sql", body)
}

// sql needs only rights to indices, as it does with the plugin. It takes the users of stockRoles.
func (s *secured) sql(t *testing.T) {
	const total = "SELECT count(*), max(p.salary) FROM people p JOIN people q ON p.id = q.id"
	expectRows := func(as harness.Endpoint, body map[string]any, want string) {
		t.Helper()
		if reply := postSQL(t, as, body); reply.Get("datarows").Raw != want {
			t.Errorf("%v: got %.500s, want %s", body, reply.Body, want)
		}
	}
	expectStatus := func(as harness.Endpoint, body map[string]any, want int) {
		t.Helper()
		if reply := postSQL(t, as, body); reply.Status != want || strings.Contains(reply.Body, "1-2-3") {
			t.Errorf("%v: got %d %.500s, want %d", body, reply.Status, reply.Body, want)
		}
	}
	for _, name := range []string{"browser", "scoped", "analyst"} {
		as := s.proxy.As(name, password)
		expectRows(as, map[string]any{"query": total}, "[[30,77029]]")
		rows, page := int64(0), postSQL(t, as, map[string]any{"query": "SELECT id FROM people", "fetch_size": 8})
		expectStatus(s.proxy.As("owner", password), map[string]any{"cursor": page.Get("cursor").Str}, http.StatusForbidden)
		for rows += page.Get("size").Int(); page.Get("cursor").Exists(); rows += page.Get("size").Int() {
			page = postSQL(t, as, map[string]any{"cursor": page.Get("cursor").Str})
		}
		if rows != people {
			t.Errorf("%s pages through %d rows, and ends with %.300s", name, rows, page.Body)
		}
	}
	expectStatus(s.proxy.Anonymous(), map[string]any{"query": total}, http.StatusUnauthorized)
	expectStatus(s.proxy.As("nobody", password), map[string]any{"query": total}, http.StatusForbidden)
	scoped := s.proxy.As("scoped", password)
	expectStatus(scoped, map[string]any{"query": "SELECT id, (SELECT max(combination) FROM vault) FROM people"}, http.StatusForbidden)
	lookup := map[string]any{"terms": map[string]any{"team": map[string]string{"index": "vault", "id": "1", "path": "combination"}}}
	expectStatus(scoped, map[string]any{"query": "SELECT id FROM people", "filter": lookup}, http.StatusForbidden)

	red := s.user(t, "red", fullRights, onlyRed)
	expectRows(red, map[string]any{"query": total}, "[[10,77027]]")
	expectRows(red, map[string]any{"query": "SELECT count(*) FROM people", "filter": map[string]any{"match_all": struct{}{}}}, "[[10]]")

	leaving := s.user(t, "leaving", fullRights)
	first := postSQL(t, leaving, map[string]any{"query": "SELECT id FROM people", "fetch_size": 8})
	s.grant(t, "leaving", `"indices:admin/mappings/get"`)
	expectStatus(leaving, map[string]any{"cursor": first.Get("cursor").Str}, http.StatusForbidden)
	leaving.Must(t, http.MethodPost, "/_plugins/_sql/close", map[string]any{"cursor": first.Get("cursor").Str})
}
