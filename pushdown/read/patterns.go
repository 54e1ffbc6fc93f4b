package read

import (
	"context"
	"fmt"
	"runtime"

	"pplproxy/internal/dsl"
	"pplproxy/painless"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

var patternScan = pushdown.NewFeature("pattern_scan", pushdown.Strategy)

// patternReader runs the map of the patterns command where it costs least.
type patternReader struct {
	planner *planner
	search  source
	*pushdown.PatternMap
}

const (
	// The masks of Brain or auto cost a shard about as much per line as scanning and masking
	// cost this many of the proxy's cores.
	shardsPerCore = 3
	// scanSetUpPages is the size up to which a scan of several pages is mostly its start.
	scanSetUpPages = 3

	// The script's state is capped per shard, so that the sum is moderate too.
	totalStateBytes = 64 << 20
	leastStateBytes = 1 << 20
	mostStateBytes  = 16 << 20
	entriesPerHit   = 10 // of a page
)

// choose returns the script with its caps, or nil for a scan, with the size if it asked for one, and the reason.
func (r *patternReader) choose(ctx context.Context) (_ *painless.Sequences, size estimate, why string, err error) {
	switch {
	case r.WhyNoScript != "":
		return nil, size, r.WhyNoScript, nil
	case !r.planner.Allows(pushdown.PatternScript):
		return nil, size, "the script is off", nil
	case r.planner.Force == patternScan:
		return nil, size, "forced", nil
	}
	page, fewPages := int64(r.planner.PageSize), int64(scanSetUpPages*r.planner.PageSize)
	count := dsl.Object{"size": 0, "track_total_hits": fewPages + 1}
	if window := r.search.window(); window.Path != "" { // other filters may cost as much as the map
		count["query"] = window.Query()
	}
	reply, err := r.planner.Facts.Measure(ctx, r.search.Table, count)
	if err != nil {
		return nil, size, "", err
	}
	size = searched(reply)
	shards, cores := max(int(size.shards), 1), runtime.GOMAXPROCS(0)
	script := r.Script
	script.MaxEntries, script.MaxBytes = entriesPerHit*r.planner.PageSize, min(max(totalStateBytes/shards, leastStateBytes), mostStateBytes)
	switch {
	case r.planner.Force == pushdown.PatternScript:
		why = "forced"
	case script.Class != nil:
		why = "masking costs a node no more than sending the lines"
	case size.docs > page && size.docs <= fewPages:
		why = fmt.Sprintf("%d documents are masked before a scan is up to speed", size.docs)
	case shards > shardsPerCore*cores:
		why = fmt.Sprintf("%d shards mask faster than the proxy's %d cores", shards, cores)
	default:
		return nil, size, fmt.Sprintf("the proxy's %d cores mask faster than %d shards", cores, shards), nil
	}
	return &script, size, why, nil
}

func (r *patternReader) paths() []string { return append([]string{r.Script.Line}, r.Script.Keys...) }

// Explain implements plan.Reader.
func (r *patternReader) Explain(ctx context.Context) (plan.Reading, error) {
	script, _, why, err := r.choose(ctx)
	reading := plan.Reading{Source: r.search.Table.String(), Strategy: string(patternScan), Why: why, Fields: []string{}, Requests: []any{}}
	switch {
	case err != nil:
	case script != nil && r.BySide != nil:
		reading.Strategy = string(pushdown.PatternScript)
		reading.Then, err = r.planner.Replan(ctx, r.BySide, r.Node.Columns())
	case script != nil:
		reading.Strategy, reading.Fields = string(pushdown.PatternScript), r.paths()
		reading.Requests = append([]any{r.body(script, allNumbers)}, r.search.guardRequests(nil)...)
	case r.needsOrder() || r.search.RunsScripts():
		reading.Then, err = r.orderedScan(ctx)
	default:
		reading.Then = r.parallelScan(nil)
	}
	return reading, err
}

// Open implements plan.Reader.
func (r *patternReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	if r.needsOrder() {
		return r.scan(ctx, run) // which has its own guards
	}
	return r.search.guarded(ctx, nil, func(ctx context.Context) (plan.Rows, error) {
		script, size, _, err := r.choose(ctx)
		switch {
		case err != nil:
			return nil, err
		case script == nil && size.shards > 0 && size.docs <= int64(r.planner.PageSize) && r.Node.Place == nil:
			return r.planner.start(ctx, run, r.Logical, r.Node.Columns(), pushdown.MapPatternsRule) // one page needs no snapshot
		case script == nil:
			return r.scan(ctx, run)
		case r.BySide != nil:
			return r.planner.start(ctx, run, r.BySide, r.Node.Columns())
		}
		return r.runScript(ctx, script)
	})
}
