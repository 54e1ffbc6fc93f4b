// Package cache keeps results, parts of results and columns, for exactly as long
// as an uncached query would return them.
//
// An entry is found by a key, which stands for what the plan means. It is valid
// while the cluster, asked as the caller before every use, shows the same evidence
// for all that it depends on. Nothing here watches writes.
//
// Start reading at decide.go, then dependencies.go, results.go and slicing.go.
// For kept columns, read source_choice.go, kept.go and kept_segments.go.
package cache

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"pplproxy/cache/columns"
	"pplproxy/catalog"
	"pplproxy/engine"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Cache has three links for the engine's chain: Results, inside it KeptColumns, and inside that Slices.
type Cache struct {
	store   *store
	flights flights[*engine.Result]

	columns *columns.Store
	demands *lru.Cache[catalog.Key, *demand]
	// segmentReads has an item for each segment that is being read.
	segmentReads  chan struct{}
	documentsRead atomic.Int64
}

// Options bound a cache.
type Options struct {
	// Size is the most bytes in memory.
	Size int64
	// Dir, unless empty, is a folder for DirSize bytes of columns that do not fit there.
	Dir     string
	DirSize int64
}

// New returns an empty cache. Columns may take three quarters of its memory, and results and slices what they leave.
func New(o Options) (_ *Cache, err error) {
	c := &Cache{segmentReads: make(chan struct{}, 2*concurrentSegments)}
	if c.store, err = newStore(o.Size); err != nil {
		return nil, err
	}
	makeRoom := func() {
		c.store.leave(func() int64 { return c.Usage().Memory })
	}
	if c.columns, err = columns.New(columns.Options{Memory: o.Size / 4 * 3, Dir: o.Dir, Disk: o.DirSize, Resized: makeRoom}); err != nil {
		return nil, fmt.Errorf("cache.dir: %w", err)
	}
	c.demands, err = lru.New[catalog.Key, *demand](mostDemands)
	return c, err
}

// Usage is what the kept columns take, in bytes, and how many documents were ever read into columns.
type Usage struct{ Memory, Disk, DocumentsRead int64 }

// Usage returns the figures as they are now.
func (c *Cache) Usage() Usage {
	memory, disk := c.columns.Used()
	return Usage{Memory: memory, Disk: disk, DocumentsRead: c.documentsRead.Load()}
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
	s := c.newSlicing(q)
	s.visit = func(_ context.Context, step *step) plan.Node {
		reasons = append(reasons, s.decide(step).why)
		return nil
	}
	if s.isAllowed() {
		s.substitute(ctx, q.Root)
	}
	return strings.Join(reasons, ". ")
}

// contextOf stands for all that decides a plan's rows, beside the plan, the data and the caller.
func contextOf(q *engine.Query) catalog.Key {
	return catalog.KeyOf(fmt.Sprint(q.Env.Settings, q.NoPushdown, q.Without, q.Force, q.SourceCheck, q.TimeZone))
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
