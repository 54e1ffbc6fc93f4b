// Package security tests pplproxy before a node with the real security plugin.
// `make test-security` runs it.
package security

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

const (
	nodeVersion = "2.19.1"
	password    = "kiln-Otter-58-quartz"
	people      = 30
	// pluginRights are all that the official plugin's documentation asks for.
	pluginRights = `"indices:data/read/search*", "indices:admin/mappings/get", "indices:monitor/settings/get"`
	fullRights   = `"read", "indices:admin/mappings/get", "indices_monitor", "manage_point_in_time"`
)

// domains take users from a trusted proxy's headers, then certificates, then passwords.
const domains = `
config:
  dynamic:
    http:
      xff: {enabled: true, internalProxies: '127\.0\.0\.1'}
    authc:
      front:
        order: 0
        http_enabled: true
        http_authenticator: {type: proxy, challenge: false, config: {user_header: x-proxy-user, roles_header: x-proxy-roles}}
        authentication_backend: {type: noop}
      certificates:
        order: 1
        http_enabled: true
        http_authenticator: {type: clientcert, challenge: false, config: {username_attribute: cn}}
        authentication_backend: {type: noop}
      passwords:
        order: 2
        http_enabled: true
        http_authenticator: {type: basic, challenge: true}
        authentication_backend: {type: intern}
`

type secured struct {
	authority *harness.Certificate
	node      harness.Endpoint // without credentials
	admin     harness.Endpoint
	// proxy has pages so small that every scan needs several.
	proxy *harness.Proxy
}

func securityFiles(authority, node *harness.Certificate) map[string][]byte {
	files := map[string][]byte{"ca.pem": authority.CertPEM, "node.pem": node.CertPEM, "node-key.pem": node.KeyPEM}
	for file, kind := range map[string]string{
		"config": "config", "roles": "roles", "roles_mapping": "rolesmapping", "internal_users": "internalusers",
		"action_groups": "actiongroups", "tenants": "tenants", "nodes_dn": "nodesdn", "whitelist": "whitelist", "allowlist": "allowlist",
	} {
		text := "_meta: {type: " + kind + ", config_version: 2}\n"
		switch file {
		case "config":
			text += domains
		case "whitelist", "allowlist":
			text += "config: {enabled: false}\n"
		}
		files["opensearch-security/"+file+".yml"] = []byte(text)
	}
	return files
}

func start(t *testing.T) *secured {
	zip := os.Getenv("PPLPROXY_TEST_SECURITY_ZIP")
	if zip == "" {
		t.Skip("PPLPROXY_TEST_SECURITY_ZIP is not set; run `make test-security`")
	}
	s := &secured{authority: harness.NewCertificate(t, "authority", nil)}
	settings := []string{"nodes_dn=[CN=node]", "authcz.admin_dn=[CN=admin]", "allow_default_init_securityindex=true", "ssl.http.enabled=true", "password.hashing.bcrypt.rounds=4"}
	for _, layer := range []string{"ssl.http.", "ssl.transport."} {
		settings = append(settings, layer+"pemcert_filepath=node.pem", layer+"pemkey_filepath=node-key.pem", layer+"pemtrustedcas_filepath=ca.pem")
	}
	for i := range settings {
		settings[i] = "plugins.security." + settings[i]
	}
	node := harness.StartNode(t, harness.NodeOptions{
		Version: nodeVersion, Plugins: []string{zip}, Settings: settings, TLS: s.authority.Trusted(),
		ConfigFiles: securityFiles(s.authority, harness.NewCertificate(t, "node", s.authority)),
	})
	s.node, s.admin = node.Endpoint, node.Over(s.authority.Trusted(harness.NewCertificate(t, "admin", s.authority).Pair))
	var documents []string
	for id := range people {
		documents = append(documents, fmt.Sprintf(`{"id": %d, "team": "%s", "salary": %d, "card": "4111-%04d", "body": "{\"n\": %d}", "extra": {"pin": "pin%d"}}`,
			id, []string{"red", "blue", "green"}[id%3], 77_000+id, id, id%2, id))
	}
	s.admin.Load(t, "people", 2, `{"properties": {"id": {"type": "long"}, "team": {"type": "keyword"}, "salary": {"type": "long"},
		"card": {"type": "keyword"}, "body": {"type": "keyword"}, "extra": {"type": "object", "dynamic": false}}}`, documents)
	s.admin.Load(t, "vault", 1, "", []string{`{"combination": "1-2-3"}`})
	s.proxy = s.startProxy(t, "page_size: 7\nlog.level: debug")
	return s
}

func (s *secured) startProxy(t *testing.T, config string) *harness.Proxy {
	return harness.StartProxy(t, s.node.URL, fmt.Sprintf("connection.ca_cert: %s\n%s", s.authority.CertFile, config))
}

// configure changes the plugin's config, and returns once the node has loaded it.
func (s *secured) configure(t *testing.T, method, path string, body any) {
	t.Helper()
	for range 100 {
		// The plugin refuses changes for a moment after it starts.
		if reply := s.admin.Do(t, method, "/_plugins/_security/api/"+path, body); reply.Status < http.StatusMultipleChoices {
			return
		} else if reply.Status < http.StatusInternalServerError {
			t.Fatalf("%s: %s", path, reply.Body)
		}
		time.Sleep(200 * time.Millisecond)
	}
	t.Fatalf("the plugin does not take %s", path)
}

// grant sets a user's role on the index people. Each rule is a member of its permission.
func (s *secured) grant(t *testing.T, user, rights string, rules ...string) {
	t.Helper()
	s.configure(t, http.MethodPut, "roles/"+user, `{"cluster_permissions": ["indices:data/read/scroll*"], "index_permissions": [{`+
		strings.Join(append(rules, `"index_patterns": ["people"], "allowed_actions": [`+rights+`]`), ",")+`}]}`)
}

// user makes a user with a role of its own, and returns the proxy as that user.
func (s *secured) user(t *testing.T, name, rights string, rules ...string) harness.Endpoint {
	t.Helper()
	s.grant(t, name, rights, rules...)
	s.configure(t, http.MethodPut, "rolesmapping/"+name, map[string]any{"users": []string{name}})
	s.configure(t, http.MethodPut, "internalusers/"+name, map[string]string{"password": password})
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
	t.Run("the plugin's rights", s.pluginsRights)
	t.Run("settings and tasks", s.settingsAndTasks)
	t.Run("identity headers", s.identityHeaders)
	t.Run("service certificate", s.serviceCertificate)
	t.Run("cache", s.cache)
	t.Run("stock roles", s.stockRoles)
	t.Run("moves", s.moves)
	t.Run("contexts", s.nothingIsLeftOpen)
	if log := s.proxy.Log(t); strings.Contains(log, password) || strings.Contains(log, "Basic ") {
		t.Error("the log holds credentials")
	}
}
