package config

import "pplproxy/internal/cluster"

// Access says how callers reach the proxy, and the proxy the upstream.
type Access struct {
	Connection cluster.Connection `yaml:"connection"`
}
