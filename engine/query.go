package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"pplproxy/catalog"
	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/translate"
	"pplproxy/translate/syntax"
)

// Request is a query with its options.
type Request struct {
	// SQL is set if Text is in that language, and Parameters then has a value for each ? in it.
	SQL        bool
	Parameters []value.Value

	Text           string
	NoPushdown     bool
	UnmappedFields string
	// Without and Force steer pushdown, to test and to measure it.
	Without pushdown.Features
	Force   pushdown.Feature
	// SourceCheck is budget, full or off. Empty leaves it to the engine.
	SourceCheck string
	// TimeZone is the name or offset of the zone that times are written and shown in. Empty is UTC.
	TimeZone string
	// FetchSize, if positive, ends the query with that head.
	FetchSize int
	// Highlight is the JSON of a search's highlight section, or empty.
	Highlight string
	// Filter is the JSON of a query that the documents of every source must match, or empty.
	Filter string
	// IncludeMetadata shows _id, _index and the like with all other fields.
	IncludeMetadata bool
	// DiffShares shows the counts of diff as shares too.
	DiffShares bool
	// Profile asks for Query.Profile, which only a real run fills.
	Profile bool
	// Follows is set for a tail, which any index of its source may feed.
	Follows bool
	Cache   CacheControl
	// clock, if set, is the time that the query takes for now.
	clock time.Time
}

// CacheControl is what a request allows a cache to do.
type CacheControl struct {
	// NoCache forbids a stored answer, and NoStore forbids storing this one.
	NoCache, NoStore bool
	// MaxStale is nil unless the request gives it.
	MaxStale *time.Duration
}

// Query is a request that has been bound to the caller's mappings. It is immutable.
type Query struct {
	Request
	Plan *plan.Query
	Env  *function.Env
	// Explain is the mode of a leading explain command, or empty.
	Explain string
	// PrefersPlugin marks a query that the upstream's plugin, if any, answers more fully.
	PrefersPlugin bool
	// Root is what a run computes: the plan, cut at the row limit.
	Root plan.Node
	// Catalog puts each question to the cluster once for this plan.
	Catalog *catalog.Catalog
	// Verified, set while the query runs, waits for the check of the plan's dependencies.
	Verified func() error
	// Reuse, if set, puts stored slices into a plan that is made while the query runs.
	Reuse func(context.Context, plan.Node) plan.Node
	// Kept, if set, returns a logical plan over kept columns, or nil if the pushed one is the better.
	Kept func(ctx context.Context, q *Query, root plan.Node, pushed *pushdown.Plan) plan.Node

	pipeline     *syntax.Pipeline
	dependencies []catalog.Dependency
	profiler     *profiler
	engine       *Engine
	execution    *coordinator.Execution
	// progress, if set, measures the reads of a query that is watched.
	progress *progress
	// off holds the features that the request, the settings or a fallback turned off.
	off pushdown.Features
}

// With returns a changed copy of the query.
func (q *Query) With(change func(*Query)) *Query {
	changed := *q
	change(&changed)
	return &changed
}

// Prepare parses and binds a request, to mappings that may be remembered ones. ctx must
// last as long as the query.
func (e *Engine) Prepare(ctx context.Context, request Request) (*Query, error) {
	inForce, err := e.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if !inForce.Enabled && !request.SQL {
		return nil, diag.New(diag.Unsupported, "plugins.ppl.enabled is false")
	}
	env := &function.Env{Context: ctx, Now: cmp.Or(request.clock, time.Now().UTC()), Settings: inForce, RegexTime: e.RegexTime}
	q := &Query{Request: request, Env: env, engine: e}
	if request.TimeZone != "" {
		var known bool
		if q.Env.Zone, known = value.ParseZone(strings.TrimSpace(request.TimeZone)); !known {
			return nil, diag.New(diag.Semantic, "unknown time_zone %q", request.TimeZone).Hint("write a name such as Europe/Berlin, or an offset such as +02:00")
		}
	}
	q.NoPushdown = q.NoPushdown || !inForce.Pushdown
	q.execution = &coordinator.Execution{Env: q.Env, Pool: e.Pool.Share()}
	q.off = request.Without
	if q.NoPushdown {
		q.off = q.off.With(pushdown.AllPushdown)
	}
	if request.Profile {
		q.profiler = &profiler{}
		q.execution.Observe = q.profiler.observe
	}
	if q.pipeline, err = q.parse(ctx); err != nil {
		return nil, err
	}
	return q.bound(ctx, true)
}

// bound returns the query with a new plan.
func (q *Query) bound(ctx context.Context, mayAssume bool) (_ *Query, err error) {
	next := q.With(func(next *Query) { next.Catalog = q.engine.Catalog.ForQuery(ctx) })
	s := &sources{query: next, mayAssume: mayAssume, assumed: map[*catalog.Assumption]catalog.Source{}}
	next.Plan, err = translate.Bind(q.pipeline, translate.Options{
		SQL: q.SQL, Env: q.Env, Fold: q.execution.Evaluate, UnmappedFields: q.UnmappedFields, Highlight: q.Highlight,
		IncludeMetadata: q.IncludeMetadata, DiffShares: q.DiffShares, WholeSources: q.Follows, Filter: q.Filter,
		Tables: func(patterns []string, w translate.Window) ([]*schema.Table, error) {
			return s.tables(ctx, patterns, w)
		},
		MappedElsewhere: func(t *schema.Table, names []string) ([]string, error) {
			return next.Catalog.MappedElsewhere(ctx, t, names)
		},
	})
	next.dependencies = s.dependencies(next.Plan)
	if err != nil {
		// The field that was missing may have been mapped since.
		if _, failure := catalog.Check(ctx, next.dependencies); errors.Is(failure, catalog.ErrOutdated) {
			return q.bound(ctx, false)
		}
		return nil, err
	}
	next.Root = next.limited()
	return next, nil
}

func (q *Query) parse(ctx context.Context) (*syntax.Pipeline, error) {
	limits := q.engine.Limits
	if depth := q.Env.Settings.ExpressionDepth; depth > 0 {
		limits.Depth = min(limits.Depth, depth)
	}
	parse := syntax.Parse
	if q.SQL {
		parse = func(text string, limits syntax.Limits) (*syntax.Statement, error) {
			return syntax.ParseSQL(text, q.Parameters, limits)
		}
	}
	statement, err := parse(q.Text, limits)
	if err != nil {
		return nil, err
	}
	q.Explain = statement.Explain
	pipeline := statement.Pipeline
	switch first := pipeline.Commands[0].(type) {
	case *syntax.Describe:
		first.Catalog = q.engine.ClusterName(ctx)
	case *syntax.DescribeTables:
		first.Catalog = q.engine.ClusterName(ctx)
	case *syntax.ShowTables:
		first.Catalog = q.engine.ClusterName(ctx)
		if first.Names, err = q.engine.ListTables(ctx, first.Like); err != nil {
			return nil, err
		}
	case *syntax.ShowDatasources:
		q.PrefersPlugin = true
	}
	if q.FetchSize > 0 {
		pipeline.Commands = append(pipeline.Commands, &syntax.Head{Count: q.FetchSize})
	}
	return pipeline, nil
}

// Engine returns the one that prepared the query.
func (q *Query) Engine() *Engine { return q.engine }

// Reserve returns a reservation in the query's share of the memory.
func (q *Query) Reserve() *coordinator.Reservation { return q.execution.Pool.Reserve() }

// Abandon frees the memory of a query that a panic ended before its operators closed.
func (q *Query) Abandon() { q.execution.Pool.Forfeit() }
