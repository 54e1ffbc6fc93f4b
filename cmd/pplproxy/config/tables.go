package config

// Tables says where primary-key indices may be.
type Tables struct {
	Patterns []string `yaml:"tables" flag:"tables" help:"index pattern under which primary-key indices may be declared and writes are inspected"`
}
