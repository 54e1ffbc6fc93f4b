package config

// Indexes holds the keys of its feature.
type Indexes struct{}
