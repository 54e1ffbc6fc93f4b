package config

// Cache says whether and how much results are kept.
type Cache struct {
	Enabled bool  `yaml:"enabled" default:"true" help:"keep results for as long as the cluster shows them to be valid"`
	Size    Bytes `yaml:"size" default:"256MiB" help:"memory for kept results, beside limits.memory"`
}
