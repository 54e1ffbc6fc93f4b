// Package security tests pplproxy before a node with the real security plugin.
// `make test-security` runs it.
package security

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

const (
	password   = "kiln-Otter-58-quartz"
	people     = 30
	fullRights = `"read", "indices:admin/mappings/get", "indices_monitor", "manage_point_in_time"`
)

type secured struct {
	*harness.SecuredNode
	// proxy has pages so small that every scan needs several.
	proxy *harness.Proxy
}

func start(t *testing.T) *secured {
	s := &secured{SecuredNode: harness.StartSecuredNode(t, "")}
	var documents []string
	for id := range people {
		documents = append(documents, fmt.Sprintf(`{"id": %d, "team": "%s", "salary": %d, "card": "4111-%04d", "body": "{\"n\": %d}", "extra": {"pin": "pin%d"}}`,
			id, []string{"red", "blue", "green"}[id%3], 77_000+id, id, id%2, id))
	}
	s.Admin.Load(t, "people", 2, `{"properties": {"id": {"type": "long"}, "team": {"type": "keyword"}, "salary": {"type": "long"},
		"card": {"type": "keyword"}, "body": {"type": "keyword"}, "extra": {"type": "object", "dynamic": false}}}`, documents)
	s.Admin.Load(t, "vault", 1, "", []string{`{"combination": "1-2-3"}`})
	s.proxy = s.startProxy(t, "page_size: 7\nlog.level: debug")
	return s
}

func (s *secured) startProxy(t *testing.T, config string) *harness.Proxy {
	return harness.StartProxy(t, s.Node.URL, fmt.Sprintf("connection.ca_cert: %s\n%s", s.Authority.CertFile, config))
}

// grant sets a user's role on the index people. Each rule is a member of its permission.
func (s *secured) grant(t *testing.T, user, rights string, rules ...string) {
	t.Helper()
	s.Configure(t, http.MethodPut, "roles/"+user, `{"cluster_permissions": ["indices:data/read/scroll*"], "index_permissions": [{`+
		strings.Join(append(rules, `"index_patterns": ["people"], "allowed_actions": [`+rights+`]`), ",")+`}]}`)
}

// user makes a user with a role of its own, and returns the proxy as that user.
func (s *secured) user(t *testing.T, name, rights string, rules ...string) harness.Endpoint {
	t.Helper()
	s.grant(t, name, rights, rules...)
	s.Configure(t, http.MethodPut, "rolesmapping/"+name, map[string]any{"users": []string{name}})
	s.Configure(t, http.MethodPut, "internalusers/"+name, map[string]string{"password": password})
	return s.proxy.As(name, password)
}

const (
	onlyRed    = `"dls": "{\"term\": {\"team\": \"red\"}}"`
	noSalary   = `"fls": ["~salary", "~extra.pin"]`
	maskedCard = `"masked_fields": ["card"]`
)

// expect checks a query's rows with pushdown on and off.
func expect(t *testing.T, as harness.Endpoint, query, rows string) {
	t.Helper()
	for _, mode := range []string{"pushdown=true", "pushdown=false"} {
		if reply := as.PPL(t, query, mode); reply.Get("datarows").Raw != rows {
			t.Errorf("%s (%s): got %.500s, want %s", query, mode, reply.Body, rows)
		}
	}
}

// withhold checks that neither a query's answer nor its plan shows a secret.
func withhold(t *testing.T, as harness.Endpoint, secret string, queries ...string) {
	t.Helper()
	for _, query := range queries {
		for _, reply := range []harness.Reply{
			as.PPL(t, query), as.PPL(t, query, "pushdown=false"), as.PPL(t, query, "unmapped_fields=load"), as.PPL(t, "explain "+query),
		} {
			if strings.Contains(reply.Body, secret) || reply.Status >= http.StatusInternalServerError {
				t.Errorf("%s: got %.500s", query, reply.Body)
			}
		}
	}
}

func TestSecurityPlugin(t *testing.T) {
	s := start(t)
	t.Run("challenge", s.challenge)
	t.Run("index rules", s.indexRules)
	t.Run("document rules", s.documentRules)
	t.Run("field rules", s.fieldRules)
	t.Run("masking", s.masking)
	t.Run("filters on masked fields", s.maskedFilters)
	t.Run("prefilters and ranges", s.prefilters)
	t.Run("proofs of partial views", s.partialViews)
	t.Run("the plugin's rights", s.pluginsRights)
	t.Run("settings and tasks", s.settingsAndTasks)
	t.Run("identity headers", s.identityHeaders)
	t.Run("service certificate", s.serviceCertificate)
	t.Run("cache", s.cache)
	t.Run("late times under document rules", s.hiddenLateTimes)
	t.Run("reuse under masking", s.maskedReuse)
	t.Run("kept columns", s.keptColumns)
	t.Run("stock roles", s.stockRoles)
	t.Run("an alias of wide indices", s.wideAlias) // with the users of the last
	t.Run("SQL", s.sql)
	t.Run("moves", s.moves)
	t.Run("reshape", s.reshape)
	t.Run("tables", s.tables)
	t.Run("secondary indices", s.secondaryIndices)
	t.Run("jobs", s.jobs)
	t.Run("contexts", s.nothingIsLeftOpen)
	if log := s.proxy.Log(t); strings.Contains(log, password) || strings.Contains(log, "Basic ") {
		t.Error("the log holds credentials")
	}
}
