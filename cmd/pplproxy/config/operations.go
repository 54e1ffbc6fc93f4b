package config

import "time"

// Operations are the keys for those who run the proxy.
type Operations struct {
	Log      Log      `yaml:"log"`
	Traces   Traces   `yaml:"traces"`
	Shutdown Shutdown `yaml:"shutdown"`
}

// Log says what goes to standard error.
type Log struct {
	Level     string        `yaml:"level" default:"info" help:"debug (adds every query), info, warn or error"`
	Format    string        `yaml:"format" default:"text" help:"text (key=value) or json"`
	SlowQuery time.Duration `yaml:"slow_query" default:"5s" help:"log a query that takes longer; 0 for none"`
}

// Traces says where OpenTelemetry spans go.
type Traces struct {
	Endpoint    string   `yaml:"endpoint" help:"URL of an OTLP/HTTP collector, such as http://localhost:4318; empty for no traces"`
	Headers     []string `yaml:"headers" help:"header for the collector, as Name=value"`
	SampleRatio float64  `yaml:"sample_ratio" default:"1" help:"share of queries that are traced, of those whose caller has not decided"`
}

// Shutdown times what follows SIGTERM.
type Shutdown struct {
	Delay   time.Duration `yaml:"delay" default:"0s" help:"how long to go on serving with a failing health check, so that a load balancer notices"`
	Timeout time.Duration `yaml:"timeout" default:"25s" help:"how long running requests then have to finish"`
}
