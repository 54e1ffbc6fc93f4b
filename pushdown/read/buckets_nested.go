package read

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

const (
	// mostNestedKeys bounds a request, which doubles with each key that may be null.
	mostNestedKeys = 4
	// nullTerm stands for null among a script's keys, to spare a second run of it.
	nullTerm = "\x00null:8f1c5e0b7a2d4c69"
)

// inOneReply names what has to go if the groups do not fit one reply.
func (r *bucketReader) inOneReply() []pushdown.Feature {
	switch {
	case len(r.Keys) == 0:
		return []pushdown.Feature{pushdown.AggregateRule}
	case slices.ContainsFunc(r.Keys, pushdown.BucketKey.IsFilters):
		return []pushdown.Feature{pushdown.FilterKeys}
	}
	return []pushdown.Feature{termsStrategy, topTermsStrategy}
}

// nestedBodies asks for all groups at once. The documents that lack a key get a
// search of their own, which unlike a missing aggregation costs nothing for the
// documents that have them all.
func (r *bucketReader) nestedBodies(strategy pushdown.Feature, size estimate) []dsl.Object {
	query := r.search.Query()
	if len(r.Keys) == 0 {
		return []dsl.Object{aggregationBody(query, r.Metrics.Aggs)}
	}
	groups := r.level(0, false)
	if strategy == topTermsStrategy {
		groups["groups"] = holding(r.Keys[0].Aggregation(dsl.Object{
			"size": r.Wanted, "shard_size": r.mostShardTerms(size), "order": []dsl.Object{{"_count": r.ByCount}, {"_key": "asc"}},
		}), r.Metrics.Aggs)
	}
	var lacking []dsl.Object
	for _, key := range r.Keys {
		if key.MayBeMissing() {
			lacking = append(lacking, key.Empty)
		}
	}
	if len(lacking) == 0 {
		return []dsl.Object{aggregationBody(query, groups)}
	}
	ofLacking := r.level(0, true)
	if len(r.Keys) == 1 { // they are all one group
		ofLacking = r.Metrics.Aggs
	}
	return []dsl.Object{aggregationBody(query, groups), aggregationBody(dsl.All(query, dsl.Any(lacking...)), ofLacking)}
}

// nesting lists the keys by number, outermost first. Histograms go inside, where the
// cluster fills them about a third faster than around terms.
func (r *bucketReader) nesting() (order []int) {
	var inside []int
	for i, key := range r.Keys {
		if key.Kind == "terms" || key.IsFilters() {
			order = append(order, i)
		} else {
			inside = append(inside, i)
		}
	}
	return append(order, inside...)
}

// level returns the aggregations inside a bucket of the first depth keys.
func (r *bucketReader) level(depth int, withNulls bool) dsl.Object {
	if depth == len(r.Keys) {
		return r.Metrics.Aggs
	}
	key, below := r.Keys[r.nesting()[depth]], r.level(depth+1, withNulls)
	aggs := dsl.Object{"groups": r.buckets(key, below)}
	if withNulls && key.MayBeMissing() {
		aggs["nulls"] = holding(dsl.Object{"missing": dsl.Object{"field": key.Path}}, below)
	}
	return aggs
}

func (r *bucketReader) buckets(key pushdown.BucketKey, below dsl.Object) dsl.Object {
	options := dsl.Object{}
	if key.Kind == "terms" {
		options["size"], options["shard_size"], options["order"] = r.pageSize(), r.pageSize(), dsl.Object{"_key": "asc"}
		options["collect_mode"] = "depth_first"
	} else if !key.IsFilters() {
		options["min_doc_count"] = 1
	}
	if key.IsScript() {
		options["missing"] = nullTerm
	} else if key.Kind == "date_histogram" {
		options["format"] = "epoch_millis" // the cheapest way to print each key again
	}
	return holding(key.Aggregation(options), below)
}

func (r *bucketReader) readNested(ctx context.Context, run plan.Runner, strategy pushdown.Feature, size estimate) (plan.Rows, error) {
	bodies := r.nestedBodies(strategy, size)
	noteStrategy(ctx, strategy)
	replies := make([]gjson.Result, len(bodies))
	var searches errgroup.Group
	for i, body := range bodies {
		searches.Go(func() (err error) {
			defer diag.Recover(&err)
			replies[i], err = r.search.aggregate(ctx, nil, body, r.inOneReply()...)
			return err
		})
	}
	if err := searches.Wait(); err != nil {
		return nil, err
	}
	walk := &bucketWalk{keys: r.Keys, nesting: r.nesting(), found: make([]gjson.Result, len(r.Keys)), top: strategy == topTermsStrategy}
	walk.descend(rootBucket(replies[0]), 0)
	if len(replies) > 1 && len(r.Keys) == 1 {
		walk.found[0] = gjson.Result{}
		walk.descend(rootBucket(replies[1]), 1)
	} else if len(replies) > 1 {
		walk.descend(rootBucket(replies[1]), 0)
	}
	if walk.overflowed {
		return nil, unusable("the groups do not fit one reply", r.inOneReply()...)
	}
	if strategy == termsStrategy {
		size = searched(replies[0])
		size.groups = int64(len(walk.groups))
		estimates.Remember(r.search.catalog, r.grouping(ctx), size)
	}
	rows, err := r.rows(ctx, run, walk.groups, rootBucket(replies[0]).Docs)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, r.compareKeys)
	return plan.RowsOf(rows), nil
}

func newBucket(b gjson.Result) pushdown.Bucket {
	return pushdown.Bucket{Result: b, Docs: b.Get("doc_count").Int()}
}

func rootBucket(reply gjson.Result) pushdown.Bucket {
	return pushdown.Bucket{Result: reply.Get("aggregations"), Docs: reply.Get("hits.total.value").Int()}
}

// bucketWalk flattens nested buckets into groups.
type bucketWalk struct {
	keys    []pushdown.BucketKey
	nesting []int
	found   []gjson.Result // the keys of the buckets that it is in
	// top allows groups to be left out, if every shard sent all that it has.
	top        bool
	groups     []group
	overflowed bool
}

func (w *bucketWalk) descend(b pushdown.Bucket, depth int) {
	if b.Docs == 0 && len(w.keys) > 0 {
		return
	}
	if depth == len(w.keys) {
		w.groups = append(w.groups, group{Bucket: b, keys: slices.Clone(w.found)})
		return
	}
	key, found, buckets := w.keys[w.nesting[depth]], &w.found[w.nesting[depth]], b.Get("groups")
	if nulls := b.Get("nulls"); nulls.Exists() {
		*found = gjson.Result{}
		w.descend(newBucket(nulls), depth+1)
	}
	if w.top {
		w.overflowed = w.overflowed || buckets.Get("doc_count_error_upper_bound").Int() != 0
	} else if key.Kind == "terms" && buckets.Get("sum_other_doc_count").Int() != 0 {
		w.overflowed = true
	}
	for position, inner := range buckets.Get("buckets").ForEach {
		*found = position
		if !key.IsFilters() {
			*found = inner.Get("key")
		}
		if key.IsScript() && found.Str == nullTerm {
			*found = gjson.Result{}
		}
		w.descend(newBucket(inner), depth+1)
	}
}
