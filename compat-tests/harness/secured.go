package harness

import (
	"net/http"
	"os"
	"testing"
	"time"
)

const (
	// SecuredVersion is that of a SecuredNode.
	SecuredVersion = "2.19.1"
	// PluginRights are all that the official plugin's documentation asks for.
	PluginRights = `"indices:data/read/search*", "indices:admin/mappings/get", "indices:monitor/settings/get"`
	// PluginRole is the stock role ppl_full_access.
	PluginRole = `{"cluster_permissions": ["cluster:admin/opensearch/ppl"],
		"index_permissions": [{"index_patterns": ["*"], "allowed_actions": [` + PluginRights + `]}]}`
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

// SecuredNode has the real security plugin, and no users yet.
type SecuredNode struct {
	Authority *Certificate
	// Node has no credentials, and Admin may do anything.
	Node, Admin Endpoint
}

func securityFiles(authority, node *Certificate) map[string][]byte {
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

// StartSecuredNode skips the test unless the plugin's zip is at hand. heap may be empty.
func StartSecuredNode(t testing.TB, heap string) *SecuredNode {
	zip := os.Getenv("PPLPROXY_TEST_SECURITY_ZIP")
	if zip == "" {
		t.Skip("PPLPROXY_TEST_SECURITY_ZIP is not set; `make test-security` and `make bench` set it")
	}
	authority := NewCertificate(t, "authority", nil)
	settings := []string{"nodes_dn=[CN=node]", "authcz.admin_dn=[CN=admin]", "allow_default_init_securityindex=true", "ssl.http.enabled=true", "password.hashing.bcrypt.rounds=4"}
	for _, layer := range []string{"ssl.http.", "ssl.transport."} {
		settings = append(settings, layer+"pemcert_filepath=node.pem", layer+"pemkey_filepath=node-key.pem", layer+"pemtrustedcas_filepath=ca.pem")
	}
	for i := range settings {
		settings[i] = "plugins.security." + settings[i]
	}
	node := StartNode(t, NodeOptions{
		Version: SecuredVersion, Heap: heap, Plugins: []string{zip}, Settings: settings, TLS: authority.Trusted(),
		ConfigFiles: securityFiles(authority, NewCertificate(t, "node", authority)),
	})
	return &SecuredNode{authority, node.Endpoint, node.Over(authority.Trusted(NewCertificate(t, "admin", authority).Pair))}
}

// Configure changes the plugin's config, and returns once the node has loaded it.
func (s *SecuredNode) Configure(t testing.TB, method, path string, body any) {
	t.Helper()
	for range 100 {
		// The plugin refuses changes for a moment after it starts.
		if reply := s.Admin.Do(t, method, "/_plugins/_security/api/"+path, body); reply.Status < http.StatusMultipleChoices {
			return
		} else if reply.Status < http.StatusInternalServerError {
			t.Fatalf("%s: %s", path, reply.Body)
		}
		time.Sleep(200 * time.Millisecond)
	}
	t.Fatalf("the plugin does not take %s", path)
}
