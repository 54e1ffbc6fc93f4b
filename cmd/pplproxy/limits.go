package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"pplproxy/engine"
	"pplproxy/proxy"
)

const (
	// leastHeapLimit keeps a tiny budget from making the collector run without pause.
	leastHeapLimit = 96 << 20
	// catalogShare is the part of the budget for remembered mappings and facts.
	catalogShare = 8
	// programSize is what is resident beside the heap.
	programSize = 32 << 20
)

func wireLimits(_ context.Context, a *app) error {
	c := a.config.Limits
	if err := c.Check(); err != nil {
		return err
	}
	if err := a.pool.CheckSpillDir(); err != nil && c.SpillDir != "" {
		return fmt.Errorf("limits.spill_dir: %w", err)
	}
	if !slices.Contains(engine.SourceChecks, c.SourceCheck) {
		return fmt.Errorf("limits.source_check must be one of %s, not %q", strings.Join(engine.SourceChecks, ", "), c.SourceCheck)
	}
	if c.SpillSize == 0 {
		a.pool.SpillSize = freeDisk(cmp.Or(c.SpillDir, os.TempDir())) / 2
	}
	a.server.Limits = proxy.Limits{
		Body: int64(c.RequestSize), QueryLength: int64(c.QueryLength), QueryTime: c.QueryTime,
		Concurrent: c.Concurrent, Queue: c.Queue, QueueTime: c.QueueTime,
	}
	// Operators hold the budget, pages in flight half as much, and garbage a quarter.
	heap := max(min(c.Memory/4*7, 2*c.Memory-programSize), leastHeapLimit)
	if a.config.Cache.Enabled {
		heap += a.config.Cache.Size
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(heap))
	}
	return nil
}
