package config

// Clients holds the keys of its feature.
type Clients struct{}
