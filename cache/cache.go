// Package cache keeps results, and parts of results, for exactly as long as an
// uncached query would return them.
//
// An entry is found by a key, which stands for who asked and what the plan means.
// It is valid while the cluster, asked as the caller before every use, shows the
// same evidence for all that it depends on. Nothing here watches writes.
//
// Start reading at decide.go, then dependencies.go, results.go and slicing.go.
package cache

import (
	"context"
	"fmt"
	"strings"

	"pplproxy/catalog"
	"pplproxy/engine"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Cache has two links for the engine's chain: Results, and inside it Slices.
type Cache struct {
	store   *store
	flights flights[*engine.Result]
}

// New returns a cache that holds at most so many bytes.
func New(bytes int64) (*Cache, error) {
	s, err := newStore(bytes)
	return &Cache{store: s}, err
}

// Explain says what the cache would do with a query now. It asks the cluster only about the caller's rights.
func (c *Cache) Explain(ctx context.Context, q *engine.Query) string {
	sources := sourcesOf(q)
	if outcome := bypass(q, sources); outcome != "" {
		return outcome
	}
	if _, err := catalog.Check(ctx, accessTo(q, sources)); err != nil {
		return failedCheck(err)
	}
	reasons := []string{c.newResult(ctx, q, sources).decide().why}
	s := c.newSlicing(ctx, q)
	s.visit = func(_ context.Context, step *step) plan.Node {
		reasons = append(reasons, s.decide(step).why)
		return nil
	}
	if s.isAllowed() {
		s.substitute(ctx, q.Root)
	}
	return strings.Join(reasons, ". ")
}

// contextOf stands for all that decides a plan's rows, beside the plan and the data.
func contextOf(ctx context.Context, q *engine.Query) catalog.Key {
	return catalog.CallerKey(ctx, fmt.Sprint(q.Env.Settings, q.NoPushdown, q.Without, q.Force, q.SourceCheck, q.TimeZone))
}

// withStatus returns a copy, since a result may be shared.
func withStatus(r *engine.Result, change func(*engine.CacheStatus)) *engine.Result {
	if r == nil {
		return nil
	}
	labelled := *r
	change(&labelled.Cache)
	return &labelled
}

func sizeOfRows(rows []value.Row) (bytes int64) {
	for _, row := range rows {
		bytes += row.Size()
	}
	return bytes
}

func sizeOfResult(r *engine.Result) int64 {
	const rowHeader, columnHeader, warningHeader = 24, 32, 64
	bytes := sizeOfRows(r.Rows) + rowHeader*int64(cap(r.Rows)) + columnHeader*int64(cap(r.Columns))
	for _, column := range r.Columns {
		bytes += int64(len(column.Name))
	}
	for _, warning := range r.Warnings {
		bytes += warningHeader + int64(len(warning.Message)+len(warning.Detail))
	}
	return bytes
}
