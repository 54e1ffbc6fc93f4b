package read

import (
	"context"
	"math"

	"pplproxy/catalog"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// streamLive pages through the indices as they change, for a caller who cannot have a steady view.
// That reads each document once as long as documents are only added, which it checks after each page.
func (h *hitScan) streamLive(ctx context.Context, rowBytes int) (plan.Rows, error) {
	if h.Table.MostShards() == 0 || !h.Table.HasSeqNos() {
		return nil, h.noSteadyView("changes to it cannot be noticed")
	}
	before, err := h.sizesAfter(ctx, nil)
	if err != nil {
		return nil, err
	}
	pages := h.newPager(nil, dsl.Object{"sort": h.sortBySeqNo()}, rowBytes) // an order that merges and replicas leave alone
	if h.numbers != nil {
		pages = h.newRangePager(nil, 0, math.MaxInt64)
	}
	checked := func(ctx context.Context) (schema.Page, error) {
		page, err := pages(ctx)
		if err != nil {
			return page, err
		}
		// A write that is under way, or a replica that lags, looks like a delete for a moment.
		const attempts = 3
		for range attempts {
			if grown, err := h.hasOnlyGrown(ctx, before); grown || err != nil {
				return page, err
			}
		}
		return schema.Page{}, h.noSteadyView("documents were updated or deleted meanwhile")
	}
	return h.shared.pages.prefetch(ctx, []pageSource{checked}, false, func(context.Context) {}), nil
}

func (h *hitScan) noSteadyView(why string) error {
	if h.numbers != nil { // the rows may still fit one request, or have a scroll
		return unusable("there is no point in time, and "+why, rangesStrategy)
	}
	return diag.New(diag.Conflict, "[%s] takes several pages, the cluster allows this user no point in time or scroll now, and %s",
		h.Table.Written, why).Hint("run it again or narrow it; or grant manage_point_in_time on the indices")
}

// shardSizes are the highest number in each shard, and the documents in all.
type shardSizes struct {
	highest   catalog.Marks
	documents int64
	// gapless is set if they have every number above the marks that they were read from.
	gapless bool
}

// sizesAfter measures the documents above some marks.
func (h *hitScan) sizesAfter(ctx context.Context, marks catalog.Marks) (shardSizes, error) {
	replies, err := h.catalog.SearchShards(ctx, h.Table, func(g catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "query": marks.After(g), "aggs": catalog.ByIndex(h.Table, dsl.Object{"numbers": catalog.Numbers})}
	})
	sizes := shardSizes{highest: catalog.Marks{}, gapless: true}
	for shard, bucket := range catalog.Buckets(replies) {
		tally := catalog.TallyOf(bucket.Get("numbers"))
		sizes.highest[shard] = int64(bucket.Get("numbers.max").Float())
		sizes.documents += tally.Count
		sizes.gapless = sizes.gapless && tally.Count == sizes.highest[shard]-marks.Of(shard)
	}
	return sizes, err
}

// hasOnlyGrown holds if all earlier documents are still there, and every later write added one that is too.
func (h *hitScan) hasOnlyGrown(ctx context.Context, before shardSizes) (bool, error) {
	later := catalog.Beside(func() (shardSizes, error) { return h.sizesAfter(ctx, before.highest) })
	replies, err := h.catalog.SearchShards(ctx, h.Table, func(g catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "track_total_hits": true, "query": before.highest.UpTo(g)}
	})
	added, failure := later()
	if err != nil {
		return false, err
	}
	var kept int64
	for _, reply := range replies {
		kept += reply.Get("hits.total.value").Int()
	}
	return failure == nil && added.gapless && kept >= before.documents, failure
}
