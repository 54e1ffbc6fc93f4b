package security

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// jobs checks that a job's rows reach only its user, and only while that user may read them.
func (s *secured) jobs(t *testing.T) {
	const secret = "77001"
	finished := func(as harness.Endpoint) string {
		t.Helper()
		submit := map[string]string{"query": "source=people | sort id | fields id, salary, card", "wait_for_completion_timeout": "0s"}
		var id string
		harness.Eventually(t, "a job that outlasts its request", func() bool {
			id = as.Must(t, http.MethodPost, "/_plugins/_ppl", submit).Get("id").Str
			return id != ""
		})
		path := "/_plugins/_ppl/jobs/" + id
		if reply := as.Must(t, http.MethodGet, path+"?wait_for_completion_timeout=60s", nil); !strings.Contains(reply.Body, secret) {
			t.Fatalf("its owner gets %.900s", reply.Body)
		}
		return path
	}
	refused := func(what string, as harness.Endpoint, method, path string, status int) {
		t.Helper()
		if reply := as.Do(t, method, path, nil); reply.Status != status || strings.Contains(reply.Body, secret) {
			t.Errorf("%s: got %d %.300s, want %d", what, reply.Status, reply.Body, status)
		}
	}
	owner, colleague := s.user(t, "submitter", fullRights), s.user(t, "colleague", fullRights)
	path := finished(owner)
	refused("a user with the same rights", colleague, http.MethodGet, path, http.StatusForbidden)
	refused("that user's delete", colleague, http.MethodDelete, path, http.StatusForbidden)
	refused("no credentials", owner.Anonymous(), http.MethodGet, path, http.StatusUnauthorized)
	refused("a wrong password", s.proxy.As("submitter", "guess"), http.MethodGet, path, http.StatusUnauthorized)

	// A new password is a new session of the same user, and new data takes nothing away.
	s.Configure(t, http.MethodPut, "internalusers/submitter", map[string]string{"password": password + "-2"})
	owner = s.proxy.As("submitter", password+"-2")
	s.Admin.Must(t, http.MethodPut, "/people/_mapping", `{"properties": {"hired": {"type": "date"}}}`)
	owner.Must(t, http.MethodGet, path, nil)

	for _, rule := range []string{onlyRed, noSalary, maskedCard} {
		s.grant(t, "submitter", fullRights, rule)
		refused("under "+rule, owner, http.MethodGet, path, http.StatusForbidden)
	}
	s.grant(t, "submitter", `"indices:admin/mappings/get"`)
	refused("without the right to search", owner, http.MethodGet, path, http.StatusForbidden)
	owner.Must(t, http.MethodDelete, path, nil)

	// Stock roles, and rules that were there from the start, keep no one from their own jobs.
	s.Configure(t, http.MethodPut, "roles/ppl_full_access", harness.PluginRole)
	stock := func(name string, roles ...string) harness.Endpoint {
		s.Configure(t, http.MethodPut, "internalusers/"+name, map[string]any{"password": password, "opendistro_security_roles": roles})
		return s.proxy.As(name, password)
	}
	path = finished(stock("pager", "readall"))
	refused("with other roles", stock("pager", "ppl_full_access"), http.MethodGet, path, http.StatusForbidden)
	poller := stock("poller", "ppl_full_access")
	finished(poller)
	finished(s.user(t, "bluish", fullRights, `"dls": "{\"term\": {\"team\": \"blue\"}}"`, maskedCard))
	s.rounds(t, poller)
}

// rounds reads in rounds as a user who may not open a point in time.
func (s *secured) rounds(t *testing.T, as harness.Endpoint) {
	var lines []string
	for n := range 600 {
		lines = append(lines, fmt.Sprintf(`{"@timestamp": "2025-03-01T%02d:%02d:00Z", "n": %d}`, n/60, n%60, n))
	}
	s.Admin.Load(t, "minutes", 2, "", lines)
	defer s.Admin.Must(t, http.MethodDelete, "/minutes", nil)
	const query = "source=minutes | eval odd = n % 2 | stats count(), sum(n) by odd"
	reply := as.Must(t, http.MethodPost, "/_plugins/_ppl?strategy=earlyRows",
		map[string]string{"query": query, "wait_for_completion_timeout": "60s"})
	metrics := s.proxy.Must(t, http.MethodGet, "/_pplproxy/metrics", nil).Body
	if reply.Get("datarows").Raw != "[[300,89700,0],[300,90000,1]]" || !strings.Contains(metrics, `strategy="earlyRows"`) {
		t.Errorf("in rounds: %s", reply.Body)
	}
}
