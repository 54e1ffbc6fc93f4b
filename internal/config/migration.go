package config

// Migration holds the keys of its feature.
type Migration struct{}
