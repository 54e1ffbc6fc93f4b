package security

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

const countPeople = "source=people | stats count()"

func (s *secured) challenge(t *testing.T) {
	s.user(t, "known", fullRights)
	for name, as := range map[string]harness.Endpoint{"nobody": s.proxy.Endpoint, "a wrong password": s.proxy.As("known", "wrong")} {
		for _, reply := range []harness.Reply{as.PPL(t, countPeople), as.Do(t, http.MethodGet, "/people/_search", nil)} {
			if reply.Status != http.StatusUnauthorized || !strings.HasPrefix(reply.Header.Get("WWW-Authenticate"), "Basic") {
				t.Errorf("%s: got %d %v", name, reply.Status, reply.Header)
			}
		}
	}
	s.proxy.Must(t, http.MethodGet, "/_pplproxy/health", nil)
}

func (s *secured) indexRules(t *testing.T) {
	reader := s.user(t, "reader", fullRights)
	expect(t, reader, countPeople, "[[30]]")
	for _, query := range []string{
		"source=vault", "explain source=vault", "describe vault", "source=vault | fields combinatio", "source=people,vault",
		"source=people | append [source=vault]", "source=people | where card in [source=vault | fields combinatio]",
	} {
		if reply := reader.PPL(t, query); reply.Status != http.StatusForbidden || strings.Contains(reply.Body, "combination") {
			t.Errorf("%s: got %d %s", query, reply.Status, reply.Body)
		}
	}
}

func (s *secured) documentRules(t *testing.T) {
	red := s.user(t, "red", fullRights, onlyRed)
	for query, rows := range map[string]string{
		countPeople:                             "[[10]]",
		"source=people | stats count() by team": `[[10,"red"]]`,
		"source=people | where team != 'red' or id = 1 | stats count()":                     "[[0]]",
		"source=people | dedup team | fields team":                                          `[["red"]]`,
		"source=people | sort - id | head 2 | fields id":                                    "[[27],[24]]",
		"source=people | streamstats count() as n | stats max(n)":                           "[[10]]",
		"source=people | eventstats max(id) as top | stats min(top), count()":               "[[27,10]]",
		"source=people | where abs(id) % 2 = 1 | eval t = upper(team) | stats count() by t": `[[5,"RED"]]`,
		"source=people | spath input=body n | where n = '1' | stats count()":                "[[5]]",
		"source=people | stats count() by card | stats count()":                             "[[10]]",
		"source=people | where id in [source=people | eval n = id + 1 | fields n]":          "[]",
		"source=people | patterns team mode=aggregation | stats sum(pattern_count)":         "[[10]]",
	} {
		expect(t, red, query, rows)
	}
	withhold(t, red, "blue", "source=people", "source=people | top team", "source=people | patterns team method=brain mode=aggregation")
}

func (s *secured) fieldRules(t *testing.T) {
	clerk := s.user(t, "clerk", fullRights, noSalary)
	expect(t, clerk, "source=people | where id = 4 | fields team", `[["blue"]]`)
	withhold(t, clerk, "7700", "source=people", "source=people | stats max(salary), min(salary)", "source=people | eval x = abs(salary) | stats count() by x")
	withhold(t, clerk, "salary", "source=people", "describe people", "source=people | fields salar", "source=people | fields sal*")
	withhold(t, clerk, "pin1", "source=people", "source=people | fields extra.pin", "source=people | stats count() by extra.pin")
	for _, query := range []string{"source=people | where salary > 1 | stats count()", "source=people | where extra.pin = 'pin1' | stats count()"} {
		if reply := clerk.PPL(t, query, "unmapped_fields=load"); reply.Get("datarows").Raw != "[[0]]" {
			t.Errorf("%s: got %s", query, reply.Body)
		}
	}
}

func (s *secured) masking(t *testing.T) {
	teller := s.user(t, "teller", fullRights, maskedCard)
	for _, pipeline := range []string{
		"stats count() by card | sort card", "dedup card | sort id | fields id", "sort card | head 9 | fields id", "stats min(card), max(card), dc(card)",
		"eventstats count() as n by card | stats sum(n)",
	} {
		want := teller.PPL(t, "source=people | "+pipeline, "pushdown=false")
		expect(t, teller, "source=people | "+pipeline, cmp.Or(want.Get("datarows").Raw, want.Body))
	}
	expect(t, teller, "source=people | stats count() by card | stats count()", "[[30]]")
	withhold(t, teller, "4111-", "source=people", "source=people | stats count() by card", "source=people | stats min(card), max(card)",
		"source=people | sort card | fields card", "source=people | dedup card | fields card", "source=people | top 3 card",
		"source=people | eval c = substring(card, 1, 6) | stats count() by c", "source=people | stats values(card)",
		"source=people | patterns card method=brain mode=aggregation", "source=people | where cast(card as int) > 1",
		"source=people | patterns card pattern='x' mode=aggregation")
}

// pluginsRights has no point in time, and then no scroll either.
func (s *secured) pluginsRights(t *testing.T) {
	const scan = "source=people | streamstats count() as n | stats max(n), sum(id)"
	plain := s.user(t, "plain", harness.PluginRights)
	for query, rows := range map[string]string{
		scan: "[[30,435]]", "source=people | stats count() by card | stats count()": "[[30]]",
		"source=people | dedup card | stats count()": "[[30]]", "source=people | eventstats max(id) as top | stats min(top), count()": "[[29,30]]",
	} {
		expect(t, plain, query, rows)
	}
	s.Configure(t, http.MethodPut, "roles/plain", `{"cluster_permissions": ["cluster:admin/opensearch/ppl"],
		"index_permissions": [{"index_patterns": ["people"], "allowed_actions": [`+harness.PluginRights+`]}]}`)
	expect(t, plain.With("Cache-Control", "no-cache"), scan, "[[30,435]]")
	s.Admin.AwaitClosedContexts(t, "people")
}

func (s *secured) settingsAndTasks(t *testing.T) {
	const change = `{"persistent": {"plugins.query.size_limit": 3}}`
	guest := s.user(t, "guest", fullRights)
	for _, request := range [][3]string{
		{http.MethodPut, "/_plugins/_query/settings", change}, {http.MethodPut, "/_cluster/settings", change},
		{http.MethodGet, "/_cluster/settings"}, {http.MethodGet, "/_tasks"}, {http.MethodPost, "/_tasks/_cancel?actions=*ppl"},
	} {
		if reply := guest.Do(t, request[0], request[1], request[2]); reply.Status != http.StatusForbidden {
			t.Errorf("%v: got %d %s", request, reply.Status, reply.Body)
		}
	}
	rows := func() int64 { return guest.PPL(t, "source=people").Get("size").Int() }
	if got := rows(); got != people {
		t.Errorf("a refused change left %d rows", got)
	}
	s.Configure(t, http.MethodPut, "internalusers/operator", map[string]any{"password": password, "opendistro_security_roles": []string{"all_access"}})
	operator := s.proxy.As("operator", password)
	operator.Must(t, http.MethodGet, "/_tasks", nil)
	operator.Must(t, http.MethodPut, "/_plugins/_query/settings", change)
	if got := rows(); got != 3 {
		t.Errorf("an operator's change left %d rows", got)
	}
	operator.Must(t, http.MethodPut, "/_plugins/_query/settings", `{"persistent": {"plugins.query.size_limit": null}}`)
}

func (s *secured) identityHeaders(t *testing.T) {
	s.user(t, "fronted", fullRights, onlyRed)
	claiming := func(e harness.Endpoint) harness.Endpoint {
		return e.With("X-Proxy-User", "fronted").With("X-Forwarded-For", "192.0.2.1")
	}
	claiming(s.Node).Must(t, http.MethodGet, "/people/_count", nil) // the node believes this address
	for _, reply := range []harness.Reply{
		claiming(s.proxy.Endpoint).PPL(t, countPeople), claiming(s.proxy.Endpoint).Do(t, http.MethodGet, "/people/_count", nil),
	} {
		if reply.Status != http.StatusUnauthorized {
			t.Errorf("an untrusted sender got %d %s", reply.Status, reply.Body)
		}
	}
	expect(t, claiming(s.startProxy(t, "trusted_proxies: 127.0.0.1").Endpoint), countPeople, "[[10]]")
}

func (s *secured) serviceCertificate(t *testing.T) {
	s.user(t, "service", fullRights, onlyRed)
	certificate := harness.NewCertificate(t, "service", s.Authority)
	config := fmt.Sprintf("connection.client_cert: %s\nconnection.client_key: %s\n", certificate.CertFile, certificate.KeyFile)
	if reply := s.startProxy(t, config).PPL(t, countPeople); reply.Status != http.StatusUnauthorized {
		t.Errorf("the certificate was lent to a caller: %s", reply.Body)
	}
	expect(t, s.startProxy(t, config+"connection.credentials: service").Endpoint, countPeople, "[[10]]")
}
