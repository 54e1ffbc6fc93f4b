package config

import (
	"pplproxy/cluster"
	"pplproxy/migrate"
)

// Migration names further clusters, and says which indices are on them.
type Migration struct {
	ClusterURLs []string           `yaml:"cluster" flag:"cluster" help:"a further cluster, as NAME=URL"`
	Clusters    map[string]Cluster `yaml:"clusters" help:"further clusters by name, each with a url and the keys of connection; see migration.md"`
	Routes      []migrate.Route    `yaml:"routes" help:"which cluster an index pattern is on; reloaded when the file changes; see migration.md"`
	Shadow      Shadow             `yaml:"shadow"`

	ElasticsearchClients bool `yaml:"elasticsearch_clients" flag:"elasticsearch-clients" help:"let Elasticsearch's own clients use OpenSearch through the proxy"`
}

// Cluster is a further cluster. Unlike the upstream, it gets callers' credentials
// only if it says so.
type Cluster struct {
	URL                string `yaml:"url"`
	cluster.Connection `yaml:",inline"`
}

// Shadow bounds and records shadowed reads.
type Shadow struct {
	Concurrency int    `yaml:"concurrency" default:"2" help:"most shadowed reads under way at once"`
	Capture     string `yaml:"capture" help:"file that shadowed reads are appended to, for pplproxy replay"`
	CaptureSize Bytes  `yaml:"capture_size" default:"256MiB" help:"size at which that file stops growing"`
}
