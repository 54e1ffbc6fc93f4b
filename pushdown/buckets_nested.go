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

// nestedBodies asks for all groups at once. The documents that lack a key get a
// search of their own, which unlike a missing aggregation costs nothing for the
// documents that have them all.
func (r *bucketReader) nestedBodies(strategy string, size estimate) []dsl.Object {
	query := r.search.query()
	if len(r.keys) == 0 {
		return []dsl.Object{aggregationBody(query, r.metrics.aggs)}
	}
	groups := r.level(0, false)
	if strategy == topTermsStrategy {
		groups["groups"] = holding(r.keys[0].aggregation(dsl.Object{
			"size": r.wanted, "shard_size": r.mostShardTerms(size), "order": []dsl.Object{{"_count": r.byCount}, {"_key": "asc"}},
		}), r.metrics.aggs)
	}
	var lacking []dsl.Object
	for _, key := range r.keys {
		if key.mayBeMissing() {
			lacking = append(lacking, key.empty)
		}
	}
	if len(lacking) == 0 {
		return []dsl.Object{aggregationBody(query, groups)}
	}
	return []dsl.Object{aggregationBody(query, groups), aggregationBody(dsl.All(query, dsl.Any(lacking...)), r.level(0, true))}
}

// nesting lists the keys by number, outermost first. Histograms go inside, where the
// cluster fills them about a third faster than around terms.
func (r *bucketReader) nesting() (order []int) {
	var inside []int
	for i, key := range r.keys {
		if key.kind == "terms" || key.isFilters() {
			order = append(order, i)
		} else {
			inside = append(inside, i)
		}
	}
	return append(order, inside...)
}

// level returns the aggregations inside a bucket of the first depth keys.
func (r *bucketReader) level(depth int, withNulls bool) dsl.Object {
	if depth == len(r.keys) {
		return r.metrics.aggs
	}
	key, below := r.keys[r.nesting()[depth]], r.level(depth+1, withNulls)
	aggs := dsl.Object{"groups": r.buckets(key, below)}
	if withNulls && key.mayBeMissing() {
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
	walk := &bucketWalk{keys: r.keys, nesting: r.nesting(), found: make([]gjson.Result, len(r.keys)), top: strategy == topTermsStrategy}
	for _, reply := range replies {
		walk.descend(rootBucket(reply), 0)
	}
	if walk.overflowed {
		return nil, errOverflow
	}
	if strategy == termsStrategy {
		size = searched(replies[0])
		size.groups = int64(len(walk.groups))
		estimates.remember(r.grouping(ctx), size)
	}
	rows, err := r.rows(ctx, run, walk.groups, rootBucket(replies[0]).docs)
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
	keys    []bucketKey
	nesting []int
	found   []gjson.Result // the keys of the buckets that it is in
	// top allows groups to be left out, if every shard sent all that it has.
	top        bool
	groups     []group
	overflowed bool
}

func (w *bucketWalk) descend(b bucket, depth int) {
	if b.docs == 0 && len(w.keys) > 0 {
		return
	}
	if depth == len(w.keys) {
		w.groups = append(w.groups, group{bucket: b, keys: slices.Clone(w.found)})
		return
	}
	key, found, buckets := w.keys[w.nesting[depth]], &w.found[w.nesting[depth]], b.Get("groups")
	if nulls := b.Get("nulls"); nulls.Exists() {
		*found = gjson.Result{}
		w.descend(bucket{nulls, nulls.Get("doc_count").Int()}, depth+1)
	}
	if w.top {
		w.overflowed = w.overflowed || buckets.Get("doc_count_error_upper_bound").Int() != 0
	} else if key.kind == "terms" && buckets.Get("sum_other_doc_count").Int() != 0 {
		w.overflowed = true
	}
	for position, inner := range buckets.Get("buckets").ForEach {
		if *found = position; !key.isFilters() {
			*found = inner.Get("key")
		}
		if key.isScript() && found.Str == nullTerm {
			*found = gjson.Result{}
		}
		w.descend(bucket{inner, inner.Get("doc_count").Int()}, depth+1)
	}
}
