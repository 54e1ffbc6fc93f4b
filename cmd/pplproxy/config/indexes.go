package config

import "time"

// Indexes holds the keys of secondary indices.
type Indexes struct {
	Auto      bool      `yaml:"auto_index" flag:"auto-index" help:"build secondary indices for the paths that slow filters use, and drop them when unused"`
	Secondary Secondary `yaml:"indexes"`
}

// Secondary tunes secondary indices.
type Secondary struct {
	Prefix             string        `yaml:"prefix" default:".pplproxy-secondary" help:"start of the names of the indices that hold the catalog, records and entries"`
	Interval           time.Duration `yaml:"interval" default:"5s" help:"pause between looks for changes; a source that changed is refreshed"`
	Lease              time.Duration `yaml:"lease" default:"30s" help:"time after which another proxy takes over the work of one that died"`
	DocumentsPerSecond int           `yaml:"documents_per_second" default:"20000" help:"most documents that background work reads in a second; 0 for no limit"`
	MaxCandidates      int           `yaml:"max_candidates" default:"2000" help:"most candidates for which a query uses an index; at most 9000"`
	SecretFile         string        `yaml:"secret_file" help:"file with the secret that seals entries on a cluster with access rules; empty for the service identity's client key or password"`
	PlainEntries       bool          `yaml:"plain_entries" help:"store values in the clear there too, which also serves ranges; only if no one else may read the entries"`
	SlowQuery          time.Duration `yaml:"slow_query" default:"500ms" help:"time from which a query's filters count towards suggestions"`
	AutoAfter          int           `yaml:"auto_after" default:"3" help:"slow queries on a path after which auto_index builds its index"`
	AutoBudget         Bytes         `yaml:"auto_budget" default:"1GiB" help:"most disk for automatic indices, without replicas"`
	UnusedAfter        time.Duration `yaml:"unused_after" default:"168h" help:"time without use after which an automatic index is dropped"`
}
