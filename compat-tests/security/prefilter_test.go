package security

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// prefilters has a mask that changes only some words, so that the index has other words than the caller sees.
func (s *secured) prefilters(t *testing.T) {
	var documents []string
	for id := range people {
		documents = append(documents, fmt.Sprintf(`{"id": %d, "note": "paid with card %d today"}`, id, 410+id%3))
	}
	s.Admin.Load(t, "notes", 2, `{"properties": {"id": {"type": "long"}, "note": {"type": "text"}}}`, documents)
	as := func(name, rights string, rules ...string) harness.Endpoint {
		user := s.user(t, name, rights)
		s.Configure(t, http.MethodPut, "roles/"+name, `{"cluster_permissions": ["indices:data/read/scroll*"], "index_permissions": [{`+
			strings.Join(append(rules, `"index_patterns": ["notes"], "allowed_actions": [`+rights+`]`), ",")+`}]}`)
		return user
	}
	const (
		hidden = "source=notes | where like(note, '% card 411 %') | stats count()"
		shown  = "source=notes | where like(note, '% card XXX %') | stats count()"
		// The pages are small, and so this is read by ranges.
		scan = `source=notes | where regexp_match(note, '\d[01]\s') | streamstats count() as n | stats max(n), sum(id)`
	)
	masked := as("notesmasked", fullRights, `"masked_fields": ["note::/[0-9]/::X"]`)
	expect(t, masked, hidden, "[[0]]")
	expect(t, masked, shown, "[[30]]")
	for name, c := range map[string]struct {
		rights        string
		knowsAnalyser bool
	}{"notesfull": {fullRights, true}, "notesplugin": {harness.PluginRights, true}, "notesread": {`"read"`, false}} {
		user := as(name, c.rights)
		expect(t, user, hidden, "[[10]]")
		expect(t, user, scan, "[[20,280]]")
		if plan := user.Explain(t, hidden).Body; strings.Contains(plan, `"411"`) != c.knowsAnalyser {
			t.Errorf("%s: %.1000s", name, plan)
		}
	}
}
