package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown/read"
)

// view is how all rounds of a query see the same documents.
type view struct {
	tables []*schema.Table
	// check is nil for points in time. Otherwise it must pass after the last round.
	check func(context.Context) error
}

// of returns a plan that reads through the view.
func (v *view) of(n plan.Node) plan.Node {
	for _, t := range v.tables {
		n = plan.ViewedAs(n, t)
	}
	return n
}

// mostSnapshotShards leaves most of a node's 300 contexts to others.
const mostSnapshotShards = 120

// pin opens a point in time of each of a source's tables. It returns nil if one cannot be had.
func (w *watch) pin(ctx context.Context, s *source) *view {
	v := &view{}
	for _, scan := range s.scans {
		t := scan.Table
		if t.Shards() > mostSnapshotShards || t.Extent == schema.Filtered {
			return nil
		}
		if slices.ContainsFunc(v.tables, func(pinned *schema.Table) bool { return pinned.Identity() == t.Identity() }) {
			continue
		}
		snapshot, err := w.query.engine.Clusters[t.Cluster].OpenSnapshot(ctx, t)
		if err != nil {
			return nil
		}
		v.tables = append(v.tables, snapshot.Pin(t))
		w.held = append(w.held, func() { snapshot.Close(ctx) })
	}
	return v
}

// settlingTime is how late most documents of a live index arrive. Newer times are left to the last round.
const settlingTime = 2 * time.Minute

var (
	errUnsteady = errors.New("older documents were written between the rounds")
	// unsteady has the sources to which that has lately happened.
	unsteady = catalog.NewFact[bool](10 * time.Minute)
)

// countedView serves without a point in time. The last round reads as a plain query does, at one moment. If a count shows that
// the documents at the times of the other rounds are still the same after it, those have read what they would have at that moment.
func (q *Query) countedView(ctx context.Context, works []read.Work, times *timeline) *view {
	t := times.table
	key := catalog.CallerKey(ctx, t.Cluster, t.Written)
	if changes, _ := unsteady.Recall(q.Catalog, key); changes || len(works) != 1 || t.MostShards() == 0 || !t.HasSeqNos() {
		return nil
	}
	if !t.Everywhere(func(index schema.Index) bool { return index.Replicas == 0 }) {
		if times.cluster.IsElasticsearch() { // which cannot be asked for one copy of a shard
			return nil
		}
		t = t.OnCopies(cluster.Primaries)
	}
	until := time.Now().Add(-settlingTime).UnixMilli()
	counted := dsl.All(dsl.WithoutScripts(dsl.All(works[0].Search.Unguarded...)), times.between(times.at(0), until))
	count := func(ctx context.Context) (catalog.Key, error) {
		return q.Catalog.Count(ctx, t, dsl.Object{"query": counted})
	}
	before, err := count(ctx)
	if err != nil || until <= times.at(0) {
		return nil
	}
	times.until = until
	return &view{tables: []*schema.Table{t}, check: func(ctx context.Context) error {
		now, err := count(ctx)
		if err == nil && now != before {
			unsteady.Remember(q.Catalog, key, true)
			return errUnsteady
		}
		return err
	}}
}
