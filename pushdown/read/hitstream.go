package read

import (
	"context"
	"errors"
	"slices"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// mostParts bounds the requests in flight, and so the pages in memory, of one scan.
const mostParts = 8

// slicedScan names the reading of an index's shards at the same time.
var slicedScan = pushdown.NewFeature("slices", pushdown.Rule)

// stream reads a search that needs several pages.
func (h *hitScan) stream(ctx context.Context, rowBytes int) (plan.Rows, error) {
	if h.snapshot != nil {
		return h.streamIn(ctx, h.snapshot, rowBytes, func(context.Context) {}), nil
	}
	if h.RunsScripts() && h.numbers == nil {
		return nil, cannotPageScripts()
	}
	if h.narrow && h.Table.View.Snapshot == "" && h.cluster.MayScroll(ctx) {
		return h.streamScroll(ctx, rowBytes), nil
	}
	snapshot, err := h.cluster.OpenSnapshot(ctx, h.Table)
	if _, refused := errors.AsType[*cluster.Error](err); refused && !cluster.Classify(err).Has(cluster.LostIndex) {
		// Where contexts are short, a scroll would take those of the others too. And it cannot go by ranges.
		if cluster.Classify(err).Has(cluster.TooManyContexts) || h.numbers != nil || !h.cluster.MayScroll(ctx) {
			return h.streamLive(ctx, rowBytes)
		}
		return h.streamScroll(ctx, rowBytes), nil
	}
	if err != nil {
		return nil, err
	}
	return h.streamIn(ctx, snapshot, rowBytes, snapshot.Close), nil
}

func (h *hitScan) streamScroll(ctx context.Context, rowBytes int) plan.Rows {
	source, release := h.scrolled(rowBytes)
	return h.shared.pages.prefetch(ctx, []pageSource{source}, false, release)
}

func (h *hitScan) streamIn(ctx context.Context, snapshot *cluster.Snapshot, rowBytes int, release func(context.Context)) plan.Rows {
	if h.numbers != nil {
		return h.shared.pages.prefetch(ctx, h.rangeLanes(snapshot), false, release)
	}
	var sources []pageSource
	for _, part := range h.parts(snapshot.Shards) {
		sources = append(sources, h.newPager(snapshot, part, rowBytes))
	}
	return h.shared.pages.prefetch(ctx, sources, !h.AnyOrder, release)
}

// parts splits a search into what can be read at the same time. Rows in the
// table's order can be merged again if each part is one shard.
func (h *hitScan) parts(shards int) []dsl.Object {
	var parts []dsl.Object
	indices := h.Table.Indices
	switch mergeable := !h.Limited() && len(h.Order) == 0 && shards <= mostParts; {
	case len(indices) == 1 && shards > 1 && !h.unsliced && (h.AnyOrder || mergeable):
		count := min(shards, mostParts)
		for id := range count {
			parts = append(parts, dsl.Object{"slice": dsl.Object{"id": id, "max": count}})
		}
	case len(indices) > 1 && h.AnyOrder:
		// Slices of several indices would not keep to whole shards, and be slow.
		query := dsl.ForPages(h.Query())
		size := (len(indices) + mostParts - 1) / mostParts
		for group := range slices.Chunk(indices[size:], size) {
			parts = append(parts, dsl.Object{"query": narrowed(query, dsl.InIndices(group))})
		}
		parts = append(parts, dsl.Object{"query": narrowed(query, dsl.Not(dsl.InIndices(indices[size:])))})
	default:
		parts = append(parts, dsl.Object{})
	}
	return parts
}

// narrowed keeps the scores of query.
func narrowed(query, filter dsl.Object) dsl.Object {
	return dsl.Object{"bool": dsl.Object{"must": query, "filter": filter}}
}

// cut applies the search's offset and limit to rows that start at its first hit.
func (h *hitScan) cut(rows plan.Rows) plan.Rows {
	if !h.Limited() {
		return rows
	}
	return plan.LimitRows(rows, h.Offset, h.Limit)
}
