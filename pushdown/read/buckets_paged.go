package read

import (
	"context"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// heavyPageSize is the most buckets with sketches or hits in one reply. Each takes
// tens of kilobytes on every shard, which circuit breakers do not always see.
const heavyPageSize = 1000

func (r *bucketReader) compositeSize() int {
	if r.needsPages() {
		return r.pageSize()
	}
	return r.Wanted
}

// compositeBody counts the values of each key that may repeat in a document, since
// a composite aggregation would count that document once for each.
func (r *bucketReader) compositeBody() dsl.Object {
	aggs := maps.Clone(r.Metrics.Aggs)
	for i, key := range r.Keys {
		if key.Repeats {
			aggs[sourceName(i)] = dsl.Object{"value_count": dsl.Object{"field": key.Path}}
		}
	}
	return compositeBody(r.search.Query(), r.Keys, r.compositeSize(), aggs)
}

func (r *bucketReader) page(ctx context.Context, run plan.Runner, reply gjson.Result, docs int64) ([]value.Row, error) {
	var groups []group
	for _, b := range reply.Get("aggregations.groups.buckets").ForEach {
		g := group{Bucket: newBucket(b), keys: make([]gjson.Result, 0, len(r.Keys))}
		for _, key := range b.Get("key").ForEach {
			if i := len(g.keys); r.Keys[i].Repeats && b.Get(sourceName(i)+".value").Int() > g.Docs {
				return nil, inexact("a key repeats in a document")
			}
			g.keys = append(g.keys, key)
		}
		groups = append(groups, g)
	}
	return r.rows(ctx, run, groups, docs)
}

// triesPlainCounts reports whether a first page does without the counts of values, which take a second pass over the
// documents. If its groups then add up to the documents, none was counted twice.
func (r *bucketReader) triesPlainCounts(ctx context.Context, size estimate) bool {
	mayRepeat := slices.ContainsFunc(r.Keys, func(key pushdown.BucketKey) bool { return key.Repeats })
	countedMore, _ := neededWeights.Recall(r.search.catalog, r.weightsKey(ctx))
	mayHoldAll := r.compositeSize() == r.pageSize() && size.groups < int64(r.pageSize())
	return mayRepeat && mayHoldAll && !countedMore && len(r.Metrics.Aggs) == 0 && !r.RunsScripts()
}

func (r *bucketReader) firstPageBody(isPlain bool) dsl.Object {
	if isPlain {
		return compositeBody(r.search.Query(), r.Keys, r.compositeSize(), nil)
	}
	return r.compositeBody()
}

// readOnePage needs no snapshot. It returns no rows if one page is not enough.
func (r *bucketReader) readOnePage(ctx context.Context, run plan.Runner, isPlain bool) (plan.Rows, estimate, error) {
	reply, err := r.search.aggregate(ctx, nil, r.firstPageBody(isPlain), pushdown.AggregateRule)
	size := estimateFrom(reply, r.compositeSize())
	isFull := size.groups >= int64(r.compositeSize())
	if err != nil || (r.needsPages() && isFull) {
		return nil, size, err
	}
	if isPlain && size.multiValued {
		neededWeights.Remember(r.search.catalog, r.weightsKey(ctx), true)
	}
	if isPlain && (size.multiValued || isFull) {
		return r.readOnePage(ctx, run, false)
	}
	rows, err := r.page(ctx, run, reply, size.docs)
	if err != nil {
		return nil, size, err
	}
	return plan.RowsOf(rows), size, nil
}

func (r *bucketReader) readPages(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	snapshot, err := r.search.openSnapshot(ctx, pushdown.AggregateRule)
	if err != nil {
		return nil, err
	}
	return &bucketPages{reader: r, run: run, snapshot: snapshot, body: r.compositeBody(), release: func() { snapshot.Close(ctx) }}, nil
}

// bucketPages streams groups.
type bucketPages struct {
	reader   *bucketReader
	run      plan.Runner
	snapshot *cluster.Snapshot
	body     dsl.Object
	release  func()

	docs  int64
	last  value.Row
	ended bool
}

func (b *bucketPages) Next(ctx context.Context) ([]value.Row, error) {
	if b.ended {
		return nil, nil
	}
	reply, err := b.reader.search.aggregate(ctx, b.snapshot, b.body, pushdown.AggregateRule)
	if err != nil {
		return nil, err
	}
	b.docs = max(b.docs, reply.Get("hits.total.value").Int())
	rows, err := b.reader.page(ctx, b.run, reply, b.docs)
	if err != nil {
		return nil, err
	}
	if len(rows) > 0 && b.last != nil && b.reader.compareKeys(rows[0], b.last) <= 0 {
		return nil, inexact("the cluster did not read its own after_key back as it was")
	}
	if b.ended = len(rows) < b.reader.compositeSize(); !b.ended {
		b.last = rows[len(rows)-1].Clone()
		turnPage(b.body, reply)
	}
	return rows, nil
}

func (b *bucketPages) Close() { b.release() }
