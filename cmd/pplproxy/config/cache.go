package config

// Cache says whether and how much results are kept.
type Cache struct {
	Enabled bool   `yaml:"enabled" default:"true" help:"keep results for as long as the cluster shows them to be valid"`
	Size    Bytes  `yaml:"size" default:"256MiB" help:"memory for kept results, slices and columns, beside limits.memory"`
	Dir     string `yaml:"dir" help:"folder for kept columns that do not fit in memory; empty to keep none on disk"`
	DirSize Bytes  `yaml:"dir_size" default:"10GiB" help:"most that kept columns take in that folder"`
}
