// Package engine is the life of one query: parse, fetch mappings, bind, push
// down, run.
//
// Start reading at query.go, then attempts.go, push.go and result.go.
package engine

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/coordinator"
	"pplproxy/internal/regex"
	"pplproxy/internal/settings"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
	"pplproxy/translate/syntax"
)

// Options are an engine's parts and limits. It needs a Catalog and a Pool.
type Options struct {
	Catalog   *catalog.Catalog
	Pool      *coordinator.Pool
	Reads     read.Options
	Limits    syntax.Limits
	RegexTime regex.TimeLimit
	PageSize  int
	// SourceCheck is the default of Request.SourceCheck, and SourceBudget the documents in its budget.
	SourceCheck  string
	SourceBudget int64
	// Compilations is the most new scripts for a cluster in five minutes, or 0 for any number.
	Compilations int

	// Settings returns the plugin settings in force. Without it the defaults are.
	Settings func(ctx context.Context) (settings.Settings, error)
	// Resolve finds a source's tables. Without it all are on the upstream.
	Resolve Resolver
	// ListTables returns, sorted, at least the caller's tables that fit a pattern of LIKE. Without it all are on the upstream.
	ListTables func(ctx context.Context, like string) ([]string, error)
	// Rewriters run in order.
	Rewriters []Rewriter
	// Chain is what a query passes before it runs, outermost first.
	Chain []Middleware
	// ExplainCache, if set, says what the cache would do with a query.
	ExplainCache func(context.Context, *Query) string
	// ExplainSource, if set, says where a pushed query's scans would get their rows. It may return a plan over kept columns.
	ExplainSource func(context.Context, *Query, *pushdown.Plan) (why string, over plan.Node)
}

// Engine answers queries. Nothing in it changes after New.
type Engine struct {
	Options
	Clusters cluster.Set
	reads    *read.Clusters
}

// Rewriter changes a logical plan before pushdown. It changes speed or says where the data is, and nothing else.
type Rewriter func(ctx context.Context, q *Query, root plan.Node) (plan.Node, error)

// Answerer produces the result of a query.
type Answerer func(ctx context.Context, q *Query) (*Result, error)

// Middleware is one link of the chain. It calls next for whatever it cannot answer itself.
type Middleware func(ctx context.Context, q *Query, next Answerer) (*Result, error)

// New returns an engine that reads from the clusters of its catalog.
func New(o Options) *Engine {
	if o.Settings == nil {
		o.Settings = func(context.Context) (settings.Settings, error) { return settings.Defaults(), nil }
	}
	if o.Resolve == nil {
		o.Resolve = onUpstream
	}
	if o.ListTables == nil {
		o.ListTables = func(ctx context.Context, _ string) ([]string, error) {
			return TableNames(ctx, o.Catalog.Clusters.Upstream())
		}
	}
	return &Engine{Options: o, Clusters: o.Catalog.Clusters, reads: read.NewClusters(o.Catalog, o.Reads)}
}

// Answer leads a query through the chain, and runs it at the end.
func (e *Engine) Answer(ctx context.Context, q *Query) (*Result, error) {
	return attempts(ctx, q, e.chainTo(run))
}

func (e *Engine) chainTo(answer Answerer) Answerer {
	for _, link := range slices.Backward(e.Chain) {
		next := answer
		answer = func(ctx context.Context, q *Query) (*Result, error) { return link(ctx, q, next) }
	}
	return answer
}

// ClusterName returns the upstream's name, or the plugin's stand-in for it if the
// caller may not ask.
func (e *Engine) ClusterName(ctx context.Context) string {
	reply, _ := e.Clusters.Upstream().Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/"})
	return cmp.Or(gjson.Get(reply, "cluster_name").Str, "opensearch")
}
