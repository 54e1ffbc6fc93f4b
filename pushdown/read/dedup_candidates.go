package read

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/painless"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

const (
	// mostCandidates keeps the query for them under index.max_terms_count.
	mostCandidates = 65_536
	// mostNamedIndices keeps it under the limit on clauses.
	mostNamedIndices = 200
	// mostTermsWithHits is the most keys for which terms stands in for composite.
	mostTermsWithHits = 500
)

// finder is a request for buckets, each of which marks some candidates.
type finder struct {
	strategy pushdown.Feature
	body     dsl.Object
	pageSize int // 0 if there is only one reply
	// field holds the marks: a document is a candidate if it has one of them.
	field string
	// marks reports a bucket's marks, with the index that they are in, if known.
	marks func(bucket gjson.Result, mark func(index string, n int64))
}

func (r *dedupReader) keyGuards() (guards []pushdown.Guard) {
	for _, key := range r.Keys {
		guards = append(guards, key.Guards...)
	}
	return guards
}

// misplaced match the documents whose key the index does not hold.
func (r *dedupReader) misplaced() (queries []dsl.Object) {
	for _, g := range r.keyGuards() {
		if g.Query != nil {
			queries = append(queries, g.Query)
		}
	}
	return queries
}

// keyedQuery matches the documents that the cluster can put under their true key.
func (r *dedupReader) keyedQuery() dsl.Object {
	queries := slices.Clone(r.search.Filters)
	for _, key := range r.Keys {
		if key.Path != "" && !r.Step.KeepNullKeys {
			queries = append(queries, dsl.Exists(key.Path))
		}
	}
	for _, query := range r.misplaced() {
		queries = append(queries, dsl.Not(query))
	}
	return dsl.All(queries...)
}

// unkeyed matches those of the other documents that can be winners: the ones with
// keys that are too long for the index, and with keepempty those with none.
func (r *dedupReader) unkeyed() []dsl.Object {
	queries := r.misplaced()
	for _, key := range r.Keys {
		if r.Step.KeepEmpty {
			queries = append(queries, key.Empty)
		}
	}
	return queries
}

// leadingField returns the field whose best value in a bucket is also that of the
// winner, and few other rows: _seq_no, or a time that is sorted by first.
func (r *dedupReader) leadingField() (path, extreme string, ok bool) {
	if len(r.search.Order) == 0 {
		return "_seq_no", "min", true
	}
	first := r.search.Order[0]
	key, ok := r.planner.FieldKey(r.search.Search, first.Value)
	extreme = "min"
	if first.Descending {
		extreme = "max"
	}
	return key.Path, extreme, ok && first.Value.Type() == value.Timestamp && r.planner.Allows(pushdown.Script)
}

func (r *dedupReader) finder(strategy pushdown.Feature, size estimate) finder {
	if strategy == extremesStrategy {
		return r.extremesFinder(size)
	}
	sort, _, _ := r.planner.SortClauses(r.search.Search, r.search.Order)
	hits := dsl.Object{"size": r.Step.Count, "sort": sort, "stored_fields": "_none_", "seq_no_primary_term": true}
	f, aggs := finder{strategy: strategy, field: "_seq_no"}, dsl.Object{"first": dsl.Object{"top_hits": hits}}
	if strategy == termsStrategy {
		// Breadth first, the hits of at most so many keys are held, however wrong the estimate.
		f.body = r.termsBody(2*mostTermsWithHits, "breadth_first", aggs)
	} else {
		f.pageSize = r.topHitsPageSize()
		f.body = compositeBody(r.keyedQuery(), r.Keys, f.pageSize, aggs)
	}
	f.marks = func(bucket gjson.Result, mark func(string, int64)) {
		for _, hit := range bucket.Get("first.hits.hits").ForEach {
			mark(hit.Get("_index").Str, hit.Get("_seq_no").Int())
		}
	}
	return f
}

func (r *dedupReader) topHitsPageSize() int { return r.planner.PageSize/r.Step.Count + 1 }

func (r *dedupReader) fitsTerms(size estimate) bool {
	return len(r.Keys) == 1 && !r.Step.KeepNullKeys && size.docs > 0 && size.groups <= 2*int64(r.planner.PageSize)
}

func (r *dedupReader) extremesFinder(size estimate) finder {
	path, extreme, _ := r.leadingField()
	best := dsl.Object{"field": path}
	var field *schema.Field
	if len(r.search.Order) > 0 {
		field, best["format"] = r.search.Field(r.search.Order[0].Value), "epoch_millis"
	}
	kind, member := pushdown.ExtremeAggregation(extreme, field)
	aggs := dsl.Object{"best": dsl.Object{kind: best}}
	f := finder{strategy: extremesStrategy, field: path, marks: func(bucket gjson.Result, mark func(string, int64)) {
		if found := bucket.Get("best." + member); found.Type == gjson.Number {
			mark("", int64(found.Num))
		}
	}}
	if !r.fitsTerms(size) {
		f.pageSize = r.planner.PageSize + 1
		f.body = compositeBody(r.keyedQuery(), r.Keys, f.pageSize, aggs)
		return f
	}
	f.body = r.termsBody(3*r.planner.PageSize, "depth_first", aggs)
	return f
}

func (r *dedupReader) termsBody(most int, mode string, aggs dsl.Object) dsl.Object {
	terms := r.Keys[0].Aggregation(dsl.Object{"size": most, "shard_size": most, "order": dsl.Object{"_key": "asc"}, "collect_mode": mode})
	return aggregationBody(r.keyedQuery(), dsl.Object{"groups": holding(terms, aggs)})
}

// find pages through the buckets, and returns their marks by index.
func (r *dedupReader) find(ctx context.Context, snapshot *cluster.Snapshot, f finder) (map[string][]int64, estimate, error) {
	marks := map[string][]int64{}
	var size estimate
	var marked, groups, grouped int64
	for more := true; more; {
		reply, err := r.search.aggregate(ctx, snapshot, f.body, f.strategy)
		if err != nil {
			return nil, size, err
		}
		buckets, before := reply.Get("aggregations.groups"), groups
		for _, bucket := range buckets.Get("buckets").ForEach {
			groups, grouped = groups+1, grouped+bucket.Get("doc_count").Int()
			f.marks(bucket, func(index string, n int64) { marks[index], marked = append(marks[index], n), marked+1 })
		}
		if before == 0 {
			size = searched(reply)
		}
		size.groups, size.multiValued = groups, grouped > size.docs // a document is in several buckets
		if more = f.pageSize > 0 && groups-before == int64(f.pageSize); more {
			turnPage(f.body, reply)
		}
		left := more || (f.pageSize == 0 && buckets.Get("sum_other_doc_count").Int() > 0)
		if left {
			size.groups = groups * size.docs / grouped
		}
		estimates.Remember(r.search.catalog, r.grouping(ctx), size)
		if size.multiValued || marked > mostCandidates || (left && !more) || (more && r.givesUp(size, f.pageSize)) {
			return nil, size, noShortcut("the keys are too many, or arrays")
		}
	}
	return marks, size, nil
}

// amongCandidates returns a dedup over just the rows that may win.
func (r *dedupReader) amongCandidates(ctx context.Context, snapshot *cluster.Snapshot, f finder) (plan.Node, error) {
	marks, size, err := r.find(ctx, snapshot, f)
	if err != nil {
		return nil, err
	}
	candidates := r.unkeyed()
	all := slices.Concat(slices.Collect(maps.Values(marks))...)
	if r.collapsesMarked(size) && !r.isColumnar() {
		return r.collapseMarked(ctx, snapshot, all, size.groups)
	}
	if len(marks) > mostNamedIndices || (len(all) > 0 && len(r.search.Table.Indices) == 1) {
		marks = map[string][]int64{"": all}
	}
	for index, numbers := range marks {
		query := markedBy(f.field, numbers)
		if index != "" {
			query = dsl.All(dsl.Object{"term": dsl.Object{"_index": index}}, query)
		}
		candidates = append(candidates, query)
	}
	if f.field != "_seq_no" {
		candidates = append(candidates, dsl.Not(dsl.Exists(f.field)))
	}
	narrowed := r.search.Among(dsl.Any(candidates...))
	narrowed.Guards = nil
	narrowed.Columnar = narrowed.Columnar && len(r.misplaced()) == 0 // long keys are only in _source
	hits := &hitReader{planner: r.planner, search: r.planner.source(narrowed), snapshot: snapshot, many: len(all) > probeSize}
	return plan.WithInput(r.Step, &plan.Extend{Input: &plan.Fetch{Output: narrowed.Stored, Reader: hits}, Computed: narrowed.Computed}), nil
}

func markedBy(field string, marks []int64) dsl.Object {
	slices.Sort(marks)
	marks = slices.Compact(marks)
	if field == "_seq_no" {
		return dsl.Object{"terms": dsl.Object{field: marks}}
	}
	return atInstants(field, marks)
}

// mostTimeRanges keeps a query for instants cheap, and under the limit on clauses.
const mostTimeRanges = 100

// atInstants covers sorted instants with ranges that leave out the widest gaps, and
// has a script look at the documents inside them.
func atInstants(field string, instants []int64) dsl.Object {
	starts := make([]int, len(instants)-1)
	for i := range starts {
		starts[i] = i + 1
	}
	slices.SortFunc(starts, func(a, b int) int { return cmp.Compare(instants[b]-instants[b-1], instants[a]-instants[a-1]) })
	starts = append(starts[:min(len(starts), mostTimeRanges-1)], 0, len(instants))
	slices.Sort(starts)
	ranges := make([]dsl.Object, len(starts)-1)
	for i := range ranges {
		ranges[i] = pushdown.TimeRange(field, time.UnixMilli(instants[starts[i]]), time.UnixMilli(instants[starts[i+1]-1]+1))
	}
	if len(ranges) == len(instants) {
		return dsl.Any(ranges...)
	}
	return painless.AtInstants(dsl.Any(ranges...), field, instants)
}
