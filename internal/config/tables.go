package config

// Tables holds the keys of its feature.
type Tables struct{}
