package config

// Operations holds the keys of its feature.
type Operations struct{}
