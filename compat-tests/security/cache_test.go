package security

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// cachedQueries each depend on every rule.
var cachedQueries = []string{
	"source=people | sort id | head 2 | fields id, card, sal*",
	"source=people | stats count(), max(salary) by card | sort card | head 20",
}

func isHit(reply harness.Reply) bool {
	return strings.Contains(reply.Header.Get("Cache-Status"), "hit")
}

// warm returns a query's answer once it is served from the cache.
func warm(t *testing.T, as harness.Endpoint, query string) (reply harness.Reply) {
	t.Helper()
	for range 20 { // entries are stored asynchronously
		if reply = as.PPL(t, query); isHit(reply) {
			return reply
		}
	}
	t.Fatalf("%s is never a hit: %s %.300s", query, reply.Header.Get("Cache-Status"), reply.Body)
	return reply
}

func (s *secured) cache(t *testing.T) {
	for name, rights := range map[string]string{"full": fullRights, "least": harness.PluginRights} {
		t.Run(name+" rights", func(t *testing.T) {
			as := s.user(t, name, rights)
			warm(t, as, countPeople)
			if reply := s.user(t, name+"-twin", rights).PPL(t, countPeople); isHit(reply) || reply.Status != http.StatusOK {
				t.Errorf("another user got %s %s", reply.Header.Get("Cache-Status"), reply.Body)
			}
			for _, rule := range []string{onlyRed, noSalary, maskedCard} {
				s.checkChange(t, as, rule, func() { s.grant(t, name, rights, rule) })
				s.grant(t, name, rights)
			}
			s.checkChange(t, as, "no right to search", func() { s.grant(t, name, `"indices:admin/mappings/get", "indices_monitor"`) })
			s.grant(t, name, rights)
			s.checkChange(t, as, "deleted", func() { s.Configure(t, http.MethodDelete, "internalusers/"+name, nil) })
		})
	}
}

// checkChange holds that after a change of rights, cached queries answer as uncached ones do.
func (s *secured) checkChange(t *testing.T, as harness.Endpoint, name string, change func()) {
	t.Helper()
	before := map[string]string{}
	for _, query := range cachedQueries {
		before[query] = warm(t, as, query).Body
	}
	change()
	for _, query := range cachedQueries {
		stale, cached := as.With("Cache-Control", "max-stale=600").PPL(t, query), as.PPL(t, query)
		fresh := as.With("Cache-Control", "no-cache").PPL(t, query)
		if fresh.Body == before[query] {
			t.Errorf("%s does not change %s", name, query)
		}
		for _, reply := range []harness.Reply{stale, cached} {
			if reply.Status != fresh.Status || reply.Get("datarows").Raw != fresh.Get("datarows").Raw {
				t.Errorf("after %s, %s gives %s %.200s, not %.200s", name, query, reply.Header.Get("Cache-Status"), reply.Body, fresh.Body)
			}
		}
	}
}

// maskedReuse changes a mask in a way that leaves most values alone, under a caller whose slices were being reused.
func (s *secured) maskedReuse(t *testing.T) {
	var documents []string
	for id := range 40 {
		documents = append(documents, fmt.Sprintf(`{"@timestamp": %d, "card": "%d-x"}`, 1_700_000_000_000+id*60_000, id/39))
	}
	s.Admin.Load(t, "payments", 1, `{"properties": {"@timestamp": {"type": "date"}, "card": {"type": "keyword"}}}`, documents)
	// The sign of masking is read from the last index, which has no masked field.
	s.Admin.Load(t, "payments-later", 9, `{"properties": {"@timestamp": {"type": "date"}}}`, slices.Repeat([]string{`{"@timestamp": 0}`}, 90))
	as := s.user(t, "cashier", harness.PluginRights)
	const query = "source=payments* | stats bucket_nullable=false count() by card"
	for _, c := range []struct{ mask, rows, status string }{
		{``, `[[39,"0-x"],[1,"1-x"]]`, "stored"},
		{`"card::/^9/::*"`, `[[39,"0-x"],[1,"1-x"]]`, "fwd=bypass; detail=masking"},
		{`"card::/^1/::*"`, `[[1,"*-x"],[39,"0-x"]]`, "fwd=bypass; detail=masking"},
		{``, `[[39,"0-x"],[1,"1-x"]]`, "hit"},
	} {
		s.Configure(t, http.MethodPut, "roles/cashier", `{"index_permissions": [{"index_patterns": ["payments"],
			"masked_fields": [`+c.mask+`], "allowed_actions": [`+harness.PluginRights+`]},
			{"index_patterns": ["payments-later"], "allowed_actions": [`+harness.PluginRights+`]}]}`)
		reply := as.PPL(t, query, "strategy=timeSlices")
		if status := reply.Header.Get("Cache-Status"); reply.Get("datarows").Raw != c.rows || !strings.Contains(status, c.status) {
			t.Errorf("under [%s]: %s %s", c.mask, status, reply.Body)
		}
	}
}

// hiddenLateTimes has a caller who cannot see a document without an indexed time ask first.
func (s *secured) hiddenLateTimes(t *testing.T) {
	for i := range 6 {
		s.Admin.Load(t, fmt.Sprint("shifts", i), 1, `{"dynamic": false, "properties": {"team": {"type": "keyword"}}}`, nil)
	}
	s.Admin.Must(t, http.MethodPost, "/shifts0/_doc?refresh=true", `{"ts": "2024-01-05", "team": "blue"}`)
	s.Admin.Must(t, http.MethodPut, "/shifts*/_mapping", `{"properties": {"ts": {"type": "date"}}}`)
	for i := range 6 {
		s.Admin.Must(t, http.MethodPost, fmt.Sprintf("/shifts%d/_doc?refresh=true", i), fmt.Sprintf(`{"ts": "2024-01-0%d", "team": "red"}`, i+1))
	}
	for _, c := range []struct{ user, rule, rows string }{{"partial", onlyRed + ",", "[[2]]"}, {"entire", "", "[[3]]"}} {
		as := s.user(t, c.user, harness.PluginRights)
		s.Configure(t, http.MethodPut, "roles/"+c.user,
			`{"index_permissions": [{"index_patterns": ["shifts*"], `+c.rule+` "allowed_actions": [`+harness.PluginRights+`]}]}`)
		expect(t, as, "source=shifts* | where ts >= '2024-01-05' | stats count()", c.rows)
	}
}
