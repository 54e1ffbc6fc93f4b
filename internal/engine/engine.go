// Package engine is the life of one query: parse, fetch mappings, bind, push
// down, run.
package engine

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"pplproxy/coordinator"
	"pplproxy/internal/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/settings"
	"pplproxy/pushdown"
	"pplproxy/translate"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

// Engine answers queries. Set its fields before the first one.
type Engine struct {
	Clusters cluster.Set
	Pool     *coordinator.Pool
	Limits   syntax.Limits
	PageSize int

	// Settings returns the plugin settings in force.
	Settings func(ctx context.Context) (settings.Settings, error)
	// Tables resolves a source's patterns to one table per cluster.
	Tables func(ctx context.Context, patterns []string) ([]*schema.Table, error)
	// Rewriters change a logical plan before pushdown, in order. They change speed
	// or say where the data is, and nothing else.
	Rewriters []func(ctx context.Context, q *Query, root plan.Node) (plan.Node, error)
	// Answer produces the result of a query. A cache wraps it.
	Answer func(ctx context.Context, q *Query) (*Result, error)

	scriptRefusal scriptRefusal
}

// New returns an engine that reads from the upstream with default settings.
func New(clusters cluster.Set, pool *coordinator.Pool) *Engine {
	e := &Engine{Clusters: clusters, Pool: pool}
	e.Settings = func(context.Context) (settings.Settings, error) { return settings.Defaults(), nil }
	e.Tables = func(ctx context.Context, patterns []string) ([]*schema.Table, error) {
		table, err := e.Table(ctx, "", strings.Join(patterns, ","))
		return []*schema.Table{table}, err
	}
	e.Answer = func(ctx context.Context, q *Query) (*Result, error) { return q.Collect(ctx) }
	return e
}

// Request is a query with its options.
type Request struct {
	Text           string
	NoPushdown     bool
	UnmappedFields string
	// Without and Force steer pushdown, to test and to measure it.
	Without map[string]bool
	Force   string
	// FetchSize, if positive, ends the query with that head.
	FetchSize int
	// Highlight is the JSON of a search's highlight section, or empty.
	Highlight string
	// Profile asks for Query.Profile, which only a real run fills.
	Profile bool
	Cache   CacheControl
}

// CacheControl is what a request allows a cache to do.
type CacheControl struct {
	// NoCache forbids a stored answer, and NoStore forbids storing this one.
	NoCache, NoStore bool
	// MaxAge and MaxStale are nil unless the request gives them.
	MaxAge, MaxStale *time.Duration
}

// Query is a request that has been bound to the caller's mappings.
type Query struct {
	Request
	Plan *plan.Query
	Env  *function.Env
	// Explain is the mode of a leading explain command, or empty.
	Explain string
	// PrefersPlugin marks a query that the upstream's plugin, if any, answers more fully.
	PrefersPlugin bool

	profiler  *profiler
	engine    *Engine
	execution *coordinator.Execution

	scriptFailed atomic.Bool
	// overLimit is set once the cluster has found a request too large.
	overLimit atomic.Bool
}

// Prepare parses and binds a request. ctx must last as long as the query.
func (e *Engine) Prepare(ctx context.Context, request Request) (*Query, error) {
	inForce, err := e.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if !inForce.Enabled {
		return nil, diag.New(diag.Unsupported, "plugins.ppl.enabled is false")
	}
	q := &Query{Request: request, Env: &function.Env{Context: ctx, Now: time.Now().UTC(), Settings: inForce}, engine: e}
	q.NoPushdown = q.NoPushdown || !inForce.Pushdown
	q.execution = &coordinator.Execution{Env: q.Env, Pool: e.Pool.Share()}
	if request.Profile {
		q.profiler = &profiler{}
		q.execution.Observe = q.profiler.observe
	}
	pipeline, err := q.parse(ctx)
	if err != nil {
		return nil, err
	}
	q.Plan, err = translate.Bind(pipeline, translate.Options{
		Env: q.Env, Fold: q.execution.Evaluate, UnmappedFields: request.UnmappedFields, Highlight: request.Highlight,
		Tables: func(patterns []string) ([]*schema.Table, error) { return e.Tables(ctx, patterns) },
	})
	if err != nil {
		return nil, err
	}
	return q, nil
}

func (q *Query) parse(ctx context.Context) (*syntax.Pipeline, error) {
	limits := q.engine.Limits
	if depth := q.Env.Settings.ExpressionDepth; depth > 0 {
		limits.Depth = min(limits.Depth, depth)
	}
	statement, err := syntax.Parse(q.Text, limits)
	if err != nil {
		return nil, err
	}
	q.Explain = statement.Explain
	pipeline := statement.Pipeline
	switch first := pipeline.Commands[0].(type) {
	case *syntax.Describe:
		first.Catalog = q.engine.ClusterName(ctx)
	case *syntax.ShowDatasources:
		q.PrefersPlugin = true
	}
	if q.FetchSize > 0 {
		pipeline.Commands = append(pipeline.Commands, &syntax.Head{Count: q.FetchSize})
	}
	return pipeline, nil
}

// push plans root, which is the query's plan or a part of it.
func (q *Query) push(ctx context.Context, root plan.Node) (*pushdown.Plan, error) {
	for _, rewrite := range q.engine.Rewriters {
		var err error
		if root, err = rewrite(ctx, q, root); err != nil {
			return nil, err
		}
	}
	return pushdown.Push(ctx, root, q.pushOptions())
}

func (q *Query) pushOptions() pushdown.Options {
	return pushdown.Options{
		Clusters: q.engine.Clusters, Env: q.Env, PageSize: q.engine.PageSize,
		Off: q.NoPushdown || q.overLimit.Load(), Without: q.without(), Force: q.Force,
	}
}

// Open starts a logical plan as a part of this query. It is a plan.Runner.
func (q *Query) Open(ctx context.Context, root plan.Node) (plan.Rows, error) {
	started := time.Now()
	pushed, err := q.push(ctx, root)
	if q.profiler != nil {
		q.profiler.planned(pushed, time.Since(started))
	}
	if err != nil {
		return nil, err
	}
	return q.execution.Open(ctx, pushed.Root)
}
