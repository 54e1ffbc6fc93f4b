// Package read sends the requests that pushdown planned, and turns the replies into
// rows. Each reader picks its strategy by estimated cost when it is opened.
//
// A reader that cannot give the exact answer returns an Unusable. It never plans
// around its own failure: fallback.go does that for all of them.
//
// Start reading at planner.go, then fallback.go and hits.go.
package read

import (
	"cmp"
	"context"
	"fmt"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read/gaps"
)

// Clusters are where the plans of one proxy read from.
type Clusters struct {
	Catalog *catalog.Catalog
	gaps    *gaps.Finder
	pages   *pageMemory
	facts   pushdown.Facts
}

// Options are what the reads of all queries share.
type Options struct {
	// PageMemory bounds what the pages in flight hold together. Zero is no bound.
	PageMemory int64
	Proofs     *gaps.Store
	// Facts, if set, stand in for what the clusters would tell.
	Facts pushdown.Facts
}

// NewClusters returns the clusters of a catalog.
func NewClusters(known *catalog.Catalog, o Options) *Clusters {
	return &Clusters{Catalog: known, gaps: &gaps.Finder{Store: o.Proofs}, pages: &pageMemory{bytes: o.PageMemory}, facts: o.Facts}
}

// Plan plans root, with a reader for each of its fetches.
func (c *Clusters) Plan(ctx context.Context, root plan.Node, options pushdown.Options) (*pushdown.Plan, error) {
	options.Reader, options.Facts = c.withFallback, cmp.Or[pushdown.Facts](c.facts, clusterFacts{c.Catalog})
	plan.Walk(root, nil, func(n plan.Node) {
		scan, ok := n.(*plan.Scan)
		if ok && c.refusesScripts(scan.Table.Cluster) {
			options.Without = options.Without.With(pushdown.Script)
		}
		if ok && !scan.Table.HasSeqNos() {
			options.Without = options.Without.With(pushdown.NeedSequenceNumbers...)
		}
	})
	return pushdown.Push(ctx, root, options)
}

// planner is what a reader plans its next steps with.
type planner struct {
	*pushdown.Planner
	catalog *catalog.Catalog
	shared  *Clusters
	viewed  *schema.Table
}

// viewing returns a planner whose plans read one table through its view.
func (p *planner) viewing(t *schema.Table) *planner {
	viewing := *p
	viewing.viewed = t
	return &viewing
}

// Replan is the one of pushdown.Planner, through the planner's view.
func (p *planner) Replan(ctx context.Context, logical plan.Node, columns []*plan.Column, without ...pushdown.Feature) (plan.Node, error) {
	if p.viewed != nil {
		logical = plan.ViewedAs(logical, p.viewed)
	}
	return p.Planner.Replan(ctx, logical, columns, without...)
}

// reader returns the reader of a physical node. A new kind of node goes here.
func (p *planner) reader(physical fmt.Stringer) plan.Reader {
	switch n := physical.(type) {
	case *pushdown.Search:
		return &hitReader{planner: p, search: p.source(n)}
	case *pushdown.Aggregation:
		return &bucketReader{planner: p, search: p.source(n.Search), Aggregation: n}
	case *pushdown.MergedGroups:
		return &mergeReader{planner: p, MergedGroups: n}
	case *pushdown.Deduplication:
		return &dedupReader{planner: p, search: p.source(n.Search), Deduplication: n}
	case *pushdown.Windowed:
		return &windowReader{planner: p, search: p.source(n.Search), Windowed: n}
	case *pushdown.PatternMap:
		return &patternReader{planner: p, search: p.source(n.Search), PatternMap: n}
	case *pushdown.LabelledSearch:
		return &labelReader{planner: p, search: p.source(n.Search), LabelledSearch: n}
	case *pushdown.KeyLookup:
		return &keyReader{planner: p, search: p.source(n.Search), KeyLookup: n}
	case *pushdown.Adaptive:
		return &adaptiveReader{planner: p, Adaptive: n}
	}
	panic(fmt.Sprintf("no reader for %T", physical))
}

// start plans some columns of a logical plan without some features, and runs it.
func (p *planner) start(ctx context.Context, run plan.Runner, logical plan.Node, columns []*plan.Column, without ...pushdown.Feature) (plan.Rows, error) {
	physical, err := p.Replan(ctx, logical, columns, without...)
	if err != nil {
		return nil, err
	}
	return run(ctx, physical)
}

func noteStrategy(ctx context.Context, strategy pushdown.Feature) {
	cluster.NoteStrategy(ctx, string(strategy))
}
