package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/pflag"

	"pplproxy/coordinator"
	"pplproxy/internal/cluster"
	"pplproxy/internal/config"
	"pplproxy/internal/engine"
	"pplproxy/proxy"
)

// app is a running proxy's parts, for features to wire themselves into.
type app struct {
	config *config.Config
	flags  *pflag.FlagSet // to load the config again
	engine *engine.Engine
	server *proxy.Server
	// service is who background work runs as.
	service cluster.Caller
	// atExit runs once requests have drained.
	atExit []func(context.Context) error
}

// feature wires one optional part. Its ctx ends at shutdown. Features are wired
// by rising layer, so a higher layer wraps the lower ones.
type feature struct {
	layer int
	wire  func(ctx context.Context, a *app) error
}

var features []feature

func newApp(ctx context.Context, c *config.Config, flags *pflag.FlagSet) (*app, error) {
	upstream, err := cluster.New(cluster.Options{URL: c.Upstream, Connection: c.Access.Connection})
	if err != nil {
		return nil, err
	}
	pool := &coordinator.Pool{
		Budget: int64(c.Limits.Memory), SpillAfter: int64(cmp.Or(c.Limits.SpillAfter, c.Limits.Memory/4)), SpillDir: c.Limits.SpillDir,
	}
	a := &app{config: c, flags: flags, service: cluster.Service(), engine: engine.New(cluster.Set{"": upstream}, pool)}
	a.engine.PageSize = c.PageSize
	a.server = proxy.NewServer(a.engine)
	slices.SortStableFunc(features, func(a, b feature) int { return cmp.Compare(a.layer, b.layer) })
	for _, f := range features {
		if err := f.wire(ctx, a); err != nil {
			return nil, err
		}
	}
	return a, nil
}
