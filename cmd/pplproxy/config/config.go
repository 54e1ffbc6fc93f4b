// Package config gathers settings from defaults, a YAML file, PPLPROXY_*
// variables and flags, each overriding the one before.
//
// A section is a struct in a file of its own. A field's tags give its key (yaml),
// its default, its description (help) and, if it has one, its flag. Its variable
// is its dotted key in capitals: PPLPROXY_LIMITS_MEMORY for limits.memory.
package config

// Config is everything that `pplproxy serve` can be told.
type Config struct {
	Version  int    `yaml:"version" default:"1" help:"format version of this file"`
	Upstream string `yaml:"upstream" flag:"upstream" help:"URL of the cluster; several nodes' URLs may be separated by commas"`
	Listen   string `yaml:"listen" flag:"listen" default:"127.0.0.1:9201" help:"address to listen on"`
	PageSize int    `yaml:"page_size" default:"10000" help:"most hits or buckets in one reply from the cluster"`

	Limits     Limits     `yaml:"limits"`
	Cache      Cache      `yaml:"cache"`
	Jobs       Jobs       `yaml:",inline"`
	Access     Access     `yaml:",inline"`
	Operations Operations `yaml:",inline"`
	Clients    Clients    `yaml:",inline"`
	Tables     Tables     `yaml:",inline"`
	Indexes    Indexes    `yaml:",inline"`
	Migration  Migration  `yaml:",inline"`

	// File is the path that the config was read from, if any.
	File string `yaml:"-"`
}
