package config

// Cache holds the keys of its feature.
type Cache struct{}
