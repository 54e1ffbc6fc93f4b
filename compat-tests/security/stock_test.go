package security

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// stockRoles gives users the roles that the security plugin ships, and some that people make first.
func (s *secured) stockRoles(t *testing.T) {
	s.Configure(t, http.MethodPut, "roles/ppl_full_access", harness.PluginRole)
	s.Configure(t, http.MethodPut, "roles/people_reader", `{"index_permissions": [{"index_patterns": ["people"], "allowed_actions": ["read"]}]}`)
	for name, c := range map[string]struct {
		roles  []string
		lacks  string // the first feature that check says no to
		listed bool
	}{
		"browser": {[]string{"readall"}, "cache", true},
		"watcher": {[]string{"readall_and_monitor"}, "cache", true},
		"scoped":  {[]string{"people_reader"}, "cache", false},
		"analyst": {[]string{"kibana_user", "ppl_full_access"}, "steady paging", true},
		"owner":   {[]string{"all_access"}, "", true},
	} {
		s.Configure(t, http.MethodPut, "internalusers/"+name, map[string]any{"password": password, "opendistro_security_roles": c.roles})
		as := s.proxy.As(name, password)
		expect(t, as, "source=people | where id < 6 | stats sum(salary) by team", `[[154005,"blue"],[154007,"green"],[154003,"red"]]`)
		expect(t, as, "source=people | eval r = reverse(card) | sort r | stats count()", fmt.Sprintf("[[%d]]", people))
		if tables := as.Do(t, http.MethodPost, "/_plugins/_sql", `{"query": "show tables like peo%"}`); c.listed && tables.Get("datarows.0.2").Str != "people" {
			t.Errorf("%s lists %.300s", name, tables.Body)
		}
		report, err := s.check(t, name)
		first, _, refused := strings.Cut(report, " no: ")
		if first = strings.TrimSpace(first[strings.LastIndexByte(first, '\n')+1:]); err != nil || (refused && first != c.lacks) || (!refused && c.lacks != "") {
			t.Errorf("check for %s: %v\n%s", name, err, report)
		}
	}
	s.Configure(t, http.MethodPut, "internalusers/nobody", map[string]any{"password": password})
	if report, err := s.check(t, "nobody"); err == nil || !strings.Contains(report, "grant the action group read") {
		t.Errorf("check for a user without roles: %v\n%s", err, report)
	}
}

// wideAlias follows an alias of wide indices through its changes, under roles that may not read aliases.
func (s *secured) wideAlias(t *testing.T) {
	var fields strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&fields, `"field_number_%d": {"type": "keyword", "ignore_above": 1024}, `, i)
	}
	addDay := func(day int) {
		s.Admin.Must(t, http.MethodPut, fmt.Sprint("/day-", day), `{"settings": {"mapping.total_fields.limit": 2000}, "aliases": {"days": {}},
			"mappings": {"properties": {`+fields.String()+`"ts": {"type": "date"}}}}`)
		for n := range 2 {
			s.Admin.Must(t, http.MethodPost, fmt.Sprintf("/day-%d/_doc?refresh=true", day), fmt.Sprintf(`{"ts": "2024-01-0%d", "n": %d}`, day, 10*day+n))
		}
	}
	const query = "source=days | where ts >= '2024-01-02' | stats sum(n)"
	expectAll := func(rows, searched string) {
		t.Helper()
		for _, name := range []string{"browser", "analyst"} {
			as := s.proxy.As(name, password)
			expect(t, as, query, rows)
			if plan := as.Explain(t, query).Body; !strings.Contains(plan, `"source":"`+searched+`"`) {
				t.Errorf("%s does not search %s: %s", name, searched, plan)
			}
		}
	}
	addDay(1)
	addDay(2)
	expectAll("[[41]]", "day-2")
	addDay(3)
	expectAll("[[102]]", "day-2,day-3")
	s.Admin.Must(t, http.MethodPut, "/day-3/_alias/days", `{"filter": {"term": {"n": 31}}}`)
	expectAll("[[72]]", "days")
}

func (s *secured) check(t *testing.T, user string) (string, error) {
	report, err := exec.Command(harness.Binary(t), "check", "--upstream", s.Node.URL, "--config", s.proxy.ConfigFile,
		"--index", "people", "--user", user+":"+password).CombinedOutput()
	return string(report), err
}

func (s *secured) nothingIsLeftOpen(t *testing.T) {
	s.Admin.AwaitClosedContexts(t, "_all")
}
