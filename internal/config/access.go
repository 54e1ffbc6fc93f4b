package config

// Access holds the keys of its feature.
type Access struct{}
