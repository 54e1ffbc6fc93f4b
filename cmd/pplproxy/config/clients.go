package config

import "time"

// Clients are the keys that suit the proxy to its callers.
type Clients struct {
	Advertise       string        `yaml:"advertise" flag:"advertise" help:"host:port that sniffing clients are given in place of each node's address"`
	PlainErrors     bool          `yaml:"plain_errors" help:"label the errors of queries text/plain, for a Discover that shows them as [object Object]"`
	ForwardSQL      bool          `yaml:"forward_sql" help:"leave all SQL to the cluster's own plugin"`
	SettingsIndex   string        `yaml:"settings_index" default:".pplproxy-settings" help:"index that holds the plugin settings; proxies that name the same one share them"`
	SettingsRefresh time.Duration `yaml:"settings_refresh" default:"5s" help:"how soon a plugin setting that was changed through another proxy applies here"`
}
