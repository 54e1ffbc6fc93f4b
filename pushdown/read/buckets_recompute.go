package read

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// mostSmallGroups keeps the query for their rows under the limit on clauses.
const mostSmallGroups = 200

// mostSharpenedDocuments is the longest scan for the sake of more small groups than that.
const mostSharpenedDocuments = 10_000

// sharpen computes small groups again from their rows, where a percentile needs it.
func (r *bucketReader) sharpen(ctx context.Context, run plan.Runner, groups []group, docs int64) error {
	if len(r.Metrics.Digests) == 0 {
		return nil
	}
	small := map[string]value.Row{}
	var members []dsl.Object
	for _, g := range groups {
		if !r.Metrics.Blurs(g.Bucket) {
			continue
		}
		if len(members) == mostSmallGroups || slices.ContainsFunc(r.Keys, pushdown.BucketKey.IsScript) {
			if docs > mostSharpenedDocuments {
				return nil // the cluster's estimates stand, as in the plugin
			}
			return inexact("too many groups are too small for the cluster's percentiles")
		}
		small[r.keyOf(g.row)], members = g.row, append(members, r.membersOf(g.keys))
	}
	if docs <= function.ExactPercentileValues && docs > 1 { // a scan this short is cheap, and exact throughout
		return inexact("percentiles of so few values are computed from the rows")
	}
	if len(small) == 0 {
		return nil
	}
	return r.recompute(ctx, run, r.Step, dsl.Any(members...), func(row value.Row) { copy(small[r.keyOf(row)], row.Clone()) })
}

// recompute has the coordinator aggregate the search's documents that match query.
func (r *bucketReader) recompute(ctx context.Context, run plan.Runner, step *plan.Aggregate, query dsl.Object, each func(value.Row)) error {
	rows, err := run(ctx, r.planner.Lower(plan.Prune(plan.WithInput(step, r.search.Among(query)))))
	if err != nil {
		return err
	}
	return plan.Drain(ctx, rows, func(row value.Row) error {
		each(row)
		return nil
	})
}

func (r *bucketReader) keyOf(row value.Row) string {
	return string(value.AppendKey(nil, value.OfArray(row[:len(r.Keys)])))
}

func (r *bucketReader) membersOf(keys []gjson.Result) dsl.Object {
	queries := make([]dsl.Object, len(keys))
	for i, key := range keys {
		queries[i] = r.Keys[i].Empty
		if key.Type != gjson.Null {
			queries[i] = r.Keys[i].Members(key)
		}
	}
	return dsl.All(queries...)
}

// mayTie reports whether hits of different shards may sort the same. Unlike a
// search, top_hits lists those in any order.
func mayTie(hits []gjson.Result) bool {
	for i := 1; i < len(hits); i++ {
		if hits[i].Get("sort").Raw == hits[i-1].Get("sort").Raw {
			return true
		}
	}
	return len(hits) == pushdown.MostTopHits
}

// breakTies computes the picks that may have ties again, from the rows that share
// a _seq_no with their hits. Those hold every row that can decide them.
func (r *bucketReader) breakTies(ctx context.Context, run plan.Runner, groups []group) error {
	type cell struct {
		key  string
		pick int
	}
	tied, marks := map[cell]*value.Value{}, []int64{}
	picked := &plan.Aggregate{Input: r.search.Search, Keys: r.Step.Keys}
	for i, p := range r.Metrics.Picks {
		picked.Measures = append(picked.Measures, r.Step.Measures[p.Measure])
		for _, g := range groups {
			if hits := g.Get(p.Path).Array(); mayTie(hits) {
				tied[cell{r.keyOf(g.row), i}] = &g.row[len(r.Keys)+p.Measure]
				for _, hit := range hits {
					marks = append(marks, hit.Get("_seq_no").Int())
				}
			}
		}
	}
	if len(tied) == 0 {
		return nil
	}
	if len(marks) > mostCandidates {
		return inexact("too many first rows are tied")
	}
	err := r.recompute(ctx, run, picked, markedBy("_seq_no", marks), func(row value.Row) {
		for i, v := range row[len(r.Keys):] {
			if at := (cell{r.keyOf(row), i}); tied[at] != nil {
				*tied[at] = v.Clone()
				delete(tied, at)
			}
		}
	})
	if err == nil && len(tied) > 0 {
		return inexact("a first row was deleted meanwhile")
	}
	return err
}
