// Package engine is the life of one query: parse, fetch mappings, bind, push
// down, run.
//
// Start reading at query.go, then push.go and result.go.
package engine

import (
	"context"
	"strings"

	"pplproxy/coordinator"
	"pplproxy/internal/cluster"
	"pplproxy/internal/schema"
	"pplproxy/internal/settings"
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
