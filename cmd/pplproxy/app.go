package main

import (
	"cmp"
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/pflag"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/config"
	"pplproxy/coordinator"
	"pplproxy/engine"
	"pplproxy/internal/regex"
	"pplproxy/mergetable"
	"pplproxy/migrate"
	"pplproxy/proxy"
	"pplproxy/pushdown/read"
	"pplproxy/pushdown/read/gaps"
	"pplproxy/secondary"
	"pplproxy/translate/syntax"
)

// app is a running proxy's parts.
type app struct {
	config  *config.Config
	flags   *pflag.FlagSet // to load the config again
	catalog *catalog.Catalog
	pool    *coordinator.Pool
	server  *proxy.Server
	router  *migrate.Router
	indexes *secondary.Manager
	// atExit runs once requests have drained.
	atExit []func(context.Context) error
}

// wiring builds an app, with a context that ends at shutdown. A later step wraps the
// passthrough of the earlier ones, so tables look at a write before it is routed.
var wiring = []func(context.Context, *app) error{
	wireAccess, wireClients, wireLimits, wireJobs, wirePeers, wireOperations,
	wireIndexes, wireRoutes, wireTables, wireElasticsearchClients, wireSettings, wireEngine,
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
	a := &app{config: c, flags: flags, catalog: known, pool: pool, server: proxy.NewServer(upstream)}
	for _, wire := range wiring {
		if err := wire(ctx, a); err != nil {
			return nil, err
		}
	}
	a.atExit = append(a.atExit, func(context.Context) error {
		for _, one := range known.Clusters {
			one.AwaitCloses()
		}
		return nil
	})
	return a, nil
}

// wireEngine comes last, since the other steps make its parts.
func wireEngine(_ context.Context, a *app) error {
	c := a.config.Limits
	proofs := &gaps.Store{Index: c.ProofIndex, Secret: c.ProofSecret}
	a.atExit = append(a.atExit, proofs.Wait)
	options := engine.Options{
		Catalog: a.catalog, Pool: a.pool, Settings: a.server.Settings.Settings,
		Reads:     read.Options{PageMemory: int64(c.Memory / 2), Proofs: proofs},
		Limits:    syntax.Limits{Depth: c.Depth, Subsearches: c.Subsearches, Chain: c.Chain, Commands: c.Commands},
		RegexTime: regex.TimeLimit(c.RegexTime), PageSize: a.config.PageSize, Compilations: c.Compilations,
		SourceCheck: c.SourceCheck, SourceBudget: int64(c.SourceBudget),
		Rewriters: []engine.Rewriter{a.indexes.Rewrite},
		// Shadowing compares cached answers too, and slow queries are timed with all that the cache reads for them.
		Chain: []engine.Middleware{a.router.ShadowQueries, a.indexes.Observe},
	}
	if len(a.catalog.Clusters) > 1 {
		options.Resolve = a.router.Tables
		options.ListTables = a.router.ListTables
		options.Rewriters = append(options.Rewriters, a.router.CheckFilter, migrate.AggregateEachCluster)
	}
	if a.config.Cache.Enabled && a.config.Cache.Size != 0 {
		kept, err := newCache(a)
		if err != nil {
			return err
		}
		options.Chain = append(options.Chain, kept.Results, kept.KeptColumns, kept.Slices)
		options.ExplainCache = kept.Explain
		options.ExplainSource = kept.ExplainSource
	}
	a.server.Engine = engine.New(options)
	return nil
}

func wireTables(_ context.Context, a *app) error {
	if len(a.config.Tables.Patterns) > 0 {
		dropped := promauto.With(a.server.Metrics).NewCounterVec(
			prometheus.CounterOpts{Name: "pplproxy_table_rows_dropped_total", Help: "Rows and deletes that a merge engine dropped."}, []string{"reason"})
		a.server.Passthrough = mergetable.NewHandler(a.server.Passthrough, a.config.Tables.Patterns, func(reason string) { dropped.WithLabelValues(reason).Inc() })
	}
	return nil
}
