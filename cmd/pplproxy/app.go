package main

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"

	"pplproxy/coordinator"
	"pplproxy/internal/cluster"
	"pplproxy/internal/config"
	"pplproxy/internal/engine"
	"pplproxy/internal/migrate"
	"pplproxy/internal/table"
	"pplproxy/proxy"
)

// app is a running proxy's parts.
type app struct {
	config *config.Config
	flags  *pflag.FlagSet // to load the config again
	engine *engine.Engine
	server *proxy.Server
	router *migrate.Router
	// atExit runs once requests have drained.
	atExit []func(context.Context) error
}

// wiring builds an app, with a context that ends at shutdown. A later step wraps the
// earlier ones: tables look at a write before it is routed, and shadowing compares
// cached answers too.
var wiring = []func(context.Context, *app) error{
	wireAccess, wireClients, wireLimits, wireOperations,
	wireIndexes, wireRoutes, wireCache, wireTables, wireShadows, wireElasticsearchClients, wireSettings,
}

func newApp(ctx context.Context, c *config.Config, flags *pflag.FlagSet) (*app, error) {
	upstream, err := cluster.New(cluster.Options{URL: c.Upstream, Connection: c.Access.Connection})
	if err != nil {
		return nil, err
	}
	pool := &coordinator.Pool{
		Budget: int64(c.Limits.Memory), SpillAfter: int64(cmp.Or(c.Limits.SpillAfter, c.Limits.Memory/4)),
		SpillDir: c.Limits.SpillDir, SpillSize: int64(c.Limits.SpillSize),
	}
	a := &app{config: c, flags: flags, engine: engine.New(cluster.Set{"": upstream}, pool)}
	a.engine.PageSize = c.PageSize
	a.server = proxy.NewServer(a.engine)
	for _, wire := range wiring {
		if err := wire(ctx, a); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func wireCache(_ context.Context, a *app) error {
	if !a.config.Cache.Enabled || a.config.Cache.Size == 0 {
		return nil
	}
	return a.engine.UseCache(int64(a.config.Cache.Size))
}

func wireTables(_ context.Context, a *app) error {
	if len(a.config.Tables.Patterns) > 0 {
		a.server.Passthrough = table.NewHandler(a.server.Passthrough, a.config.Tables.Patterns)
	}
	return nil
}
