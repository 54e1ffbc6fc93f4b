package config

import "pplproxy/cluster"

// Access says how callers reach the proxy, and the proxy the upstream.
type Access struct {
	TLS        ListenerTLS        `yaml:"tls"`
	Connection cluster.Connection `yaml:"connection"`

	CredentialHeaders []string `yaml:"credential_headers" help:"further header whose value the cluster verifies, such as its jwt_header"`
	IdentityHeaders   []string `yaml:"identity_headers" help:"further header that the cluster believes without proof, beside X-Proxy-User, X-Proxy-Roles and X-Proxy-Ext-*"`
	TrustedProxies    []string `yaml:"trusted_proxies" help:"address or CIDR range from which identity headers are passed on; from any other they are dropped"`
}

// ListenerTLS turns HTTPS on.
type ListenerTLS struct {
	Cert     string `yaml:"cert" help:"PEM certificate chain; with it the proxy serves HTTPS"`
	Key      string `yaml:"key" help:"PEM key of that certificate"`
	ClientCA string `yaml:"client_ca" help:"PEM file of authorities; with it every caller must show a certificate that one of them signed"`
}
