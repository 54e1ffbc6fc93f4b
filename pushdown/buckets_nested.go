package pushdown

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/internal/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/translate/plan"
)

const (
	// mostNestedKeys bounds a request, which doubles with each key that may be null.
	mostNestedKeys = 4
	// nullTerm stands for null among a script's keys, to spare a second run of it.
	nullTerm = "\x00null:8f1c5e0b7a2d4c69"
)

var errOverflow = errors.New("the groups do not fit one reply")

// nestedBodies asks for all groups at once. The documents that lack the first key
// get a search of their own, which unlike a missing aggregation costs nothing
// for the documents that have it.
func (r *bucketReader) nestedBodies(strategy string, size estimate) []dsl.Object {
	query := r.search.query()
	if len(r.keys) == 0 {
		return []dsl.Object{aggregationBody(query, r.metrics.aggs)}
	}
	first, below := r.keys[0], r.level(1)
	buckets := r.buckets(first, below)
	if strategy == topTermsStrategy {
		buckets = holding(first.aggregation(dsl.Object{
			"size": r.wanted, "shard_size": r.mostShardTerms(size), "order": []dsl.Object{{"_count": r.byCount}, {"_key": "asc"}},
		}), below)
	}
	bodies := []dsl.Object{aggregationBody(query, dsl.Object{"groups": buckets})}
	if first.nullable && first.path != "" {
		bodies = append(bodies, aggregationBody(dsl.All(query, first.empty), below))
	}
	return bodies
}

// level returns the aggregations inside a bucket of the first depth keys.
func (r *bucketReader) level(depth int) dsl.Object {
	if depth == len(r.keys) {
		return r.metrics.aggs
	}
	key, below := r.keys[depth], r.level(depth+1)
	aggs := dsl.Object{"groups": r.buckets(key, below)}
	if key.nullable && key.path != "" {
		aggs["nulls"] = holding(dsl.Object{"missing": dsl.Object{"field": key.path}}, below)
	}
	return aggs
}

func (r *bucketReader) buckets(key bucketKey, below dsl.Object) dsl.Object {
	options := dsl.Object{}
	if key.kind == "terms" {
		options["size"], options["shard_size"], options["order"] = r.pageSize(), r.pageSize(), dsl.Object{"_key": "asc"}
		options["collect_mode"] = "depth_first"
	} else if !key.isFilters() {
		options["min_doc_count"] = 1
	}
	if key.isScript() {
		options["missing"] = nullTerm
	} else if key.kind == "date_histogram" {
		options["format"] = "epoch_millis" // the cheapest way to print each key again
	}
	return holding(key.aggregation(options), below)
}

func (r *bucketReader) readNested(ctx context.Context, run plan.Runner, strategy string, size estimate) (plan.Rows, error) {
	bodies := r.nestedBodies(strategy, size)
	cluster.NoteStrategy(ctx, strategy)
	replies := make([]gjson.Result, len(bodies))
	var searches errgroup.Group
	for i, body := range bodies {
		searches.Go(func() (err error) {
			defer diag.Recover(&err)
			replies[i], err = r.search.aggregate(ctx, nil, body)
			return err
		})
	}
	if err := searches.Wait(); errors.Is(err, errInexact) {
		return nil, errOverflow
	} else if err != nil {
		return nil, err
	}
	walk := &bucketWalk{keys: r.keys, top: strategy == topTermsStrategy}
	all := rootBucket(replies[0])
	if len(replies) > 1 {
		walk.descend(rootBucket(replies[1]), []gjson.Result{{}})
	}
	if walk.descend(all, nil); walk.overflowed {
		return nil, errOverflow
	}
	if strategy == termsStrategy {
		size = searched(replies[0])
		size.groups = int64(len(walk.groups))
		r.grouping(ctx).remember(size)
	}
	rows, err := r.rows(ctx, run, walk.groups, all.docs)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, r.compareKeys)
	return plan.RowsOf(rows), nil
}

func rootBucket(reply gjson.Result) bucket {
	return bucket{Result: reply.Get("aggregations"), docs: reply.Get("hits.total.value").Int()}
}

// bucketWalk flattens nested buckets into groups.
type bucketWalk struct {
	keys []bucketKey
	// top allows groups to be left out, if every shard sent all that it has.
	top        bool
	groups     []group
	overflowed bool
}

func (w *bucketWalk) descend(b bucket, keys []gjson.Result) {
	if b.docs == 0 && len(w.keys) > 0 {
		return
	}
	if len(keys) == len(w.keys) {
		w.groups = append(w.groups, group{bucket: b, keys: slices.Clone(keys)})
		return
	}
	key, buckets := w.keys[len(keys)], b.Get("groups")
	if key.nullable && len(keys) > 0 {
		nulls := b.Get("nulls")
		w.descend(bucket{nulls, nulls.Get("doc_count").Int()}, append(keys, gjson.Result{}))
	}
	if w.top {
		w.overflowed = buckets.Get("doc_count_error_upper_bound").Int() != 0
	} else if key.kind == "terms" && buckets.Get("sum_other_doc_count").Int() != 0 {
		w.overflowed = true
	}
	for position, inner := range buckets.Get("buckets").ForEach {
		found := position
		if !key.isFilters() {
			found = inner.Get("key")
		}
		if key.isScript() && found.Str == nullTerm {
			found = gjson.Result{}
		}
		w.descend(bucket{inner, inner.Get("doc_count").Int()}, append(keys, found))
	}
}
