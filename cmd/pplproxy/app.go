package main

import (
	"cmp"
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/pflag"

	"pplproxy/cache"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/config"
	"pplproxy/coordinator"
	"pplproxy/engine"
	"pplproxy/mergetable"
	"pplproxy/migrate"
	"pplproxy/proxy"
	"pplproxy/secondary"
)

// app is a running proxy's parts.
type app struct {
	config  *config.Config
	flags   *pflag.FlagSet // to load the config again
	engine  *engine.Engine
	server  *proxy.Server
	router  *migrate.Router
	indexes *secondary.Manager
	// atExit runs once requests have drained.
	atExit []func(context.Context) error
}

// wiring builds an app, with a context that ends at shutdown. A later step wraps the
// passthrough of the earlier ones, so tables look at a write before it is routed.
var wiring = []func(context.Context, *app) error{
	wireAccess, wireClients, wireLimits, wireOperations,
	wireIndexes, wireRoutes, wireTables, wireElasticsearchClients, wireSettings, wireChain,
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
	known, err := catalog.New(cluster.Set{"": upstream}, int64(c.Limits.Memory/catalogShare))
	if err != nil {
		return nil, err
	}
	a := &app{config: c, flags: flags, engine: engine.New(known, pool)}
	a.engine.PageSize = c.PageSize
	a.server = proxy.NewServer(a.engine)
	for _, wire := range wiring {
		if err := wire(ctx, a); err != nil {
			return nil, err
		}
	}
	a.atExit = append(a.atExit, func(context.Context) error {
		for _, one := range a.engine.Clusters {
			one.AwaitCloses()
		}
		return nil
	})
	return a, nil
}

// wireChain lists what every query passes, in order. Shadowing compares cached answers
// too, and slow queries are timed with all that the cache reads for them.
func wireChain(_ context.Context, a *app) error {
	a.engine.Chain = []engine.Middleware{a.router.ShadowQueries, a.indexes.Observe}
	if !a.config.Cache.Enabled || a.config.Cache.Size == 0 {
		return nil
	}
	kept, err := cache.New(int64(a.config.Cache.Size))
	a.engine.Chain = append(a.engine.Chain, kept.Results, kept.Slices)
	a.engine.ExplainCache = kept.Explain
	return err
}

func wireTables(_ context.Context, a *app) error {
	if len(a.config.Tables.Patterns) > 0 {
		dropped := promauto.With(a.server.Metrics).NewCounterVec(
			prometheus.CounterOpts{Name: "pplproxy_table_rows_dropped_total", Help: "Rows and deletes that a merge engine dropped."}, []string{"reason"})
		a.server.Passthrough = mergetable.NewHandler(a.server.Passthrough, a.config.Tables.Patterns, func(reason string) { dropped.WithLabelValues(reason).Inc() })
	}
	return nil
}
