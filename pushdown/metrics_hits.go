package pushdown

import (
	"context"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

func init() {
	registerMetric(firstRowsMetric, "first", "take", "list")
	registerMetric(lastMetric, "last")
	registerMetric(timedMetric, "earliest", "latest")
}

// mostTopHits is the cluster's default for index.max_inner_result_window.
const mostTopHits = 100

// pick is a measure that some first hits of a bucket decide.
type pick struct {
	measure int
	path    string // of the hits
}

// topHits returns what reads the first argument in a bucket's first rows where
// present is not null, or nil. One hit more shows whether the last is tied.
func (c *metricCall) topHits(present plan.Expr, size int, sort []any) func(bucket) []value.Value {
	field, stored := c.search.path(c.args[0])
	if !stored || size < 1 || size > mostTopHits {
		return nil
	}
	if c = c.where(plan.Predicate("isnotnull", present)); c == nil {
		return nil
	}
	decoder := c.search.table.NewDecoder([]string{field})
	options := dsl.Object{"size": min(size+1, mostTopHits), "sort": sort, "seq_no_primary_term": true}
	maps.Copy(options, decoder.Request())
	path := c.add("top_hits", options) + ".hits.hits"
	c.heavy, c.picks = true, append(c.picks, pick{measure: len(c.read), path: path})
	return func(b bucket) (values []value.Value) {
		for _, hit := range b.Get(path).ForEach {
			if values = append(values, decoder.Hit(hit)[0]); len(values) == size {
				break
			}
		}
		return values
	}
}

// rowOrder returns the search's row order, after some keys of the call's own.
func (c *metricCall) rowOrder(first ...plan.SortKey) ([]any, bool) {
	sort, guards, ok := c.planner.sortClauses(c.search, slices.Concat(first, c.search.order))
	c.guards = append(c.guards, guards...)
	return sort, ok
}

func (c *metricCall) overFirstRows(size int, sort []any) metric {
	read := c.topHits(c.args[0], size, sort)
	if read == nil {
		return nil
	}
	return c.fold(func(b bucket) ([]value.Value, bool) {
		values := read(b)
		return values, !slices.ContainsFunc(values, value.Value.IsNull)
	})
}

func firstRowsMetric(c *metricCall) metric {
	size := 1
	switch c.measure.Fn.Name {
	case "take":
		size, _ = function.TakeSize(plan.SiteOf(c.measure.Args, value.Array))
	case "list":
		size = function.ListSize
	}
	if sort, ok := c.rowOrder(); ok {
		return c.overFirstRows(size, sort)
	}
	return nil
}

func lastMetric(c *metricCall) metric {
	if len(c.search.order) > 0 {
		return nil
	}
	return c.overFirstRows(1, []any{bySeqNo("desc"), byIndex("desc")})
}

func timedMetric(c *metricCall) metric {
	sort, ok := c.rowOrder(plan.SortKey{Value: c.args[1], Descending: c.measure.Fn.Name == "latest"})
	read := c.topHits(c.args[1], 1, sort)
	if !ok || read == nil {
		return nil
	}
	return func(b bucket) (value.Value, bool) { return append(read(b), value.Null)[0], true }
}

// mayTie reports whether hits of different shards may sort the same. Unlike a
// search, top_hits lists those in any order.
func mayTie(hits []gjson.Result) bool {
	for i := 1; i < len(hits); i++ {
		if hits[i].Get("sort").Raw == hits[i-1].Get("sort").Raw {
			return true
		}
	}
	return len(hits) == mostTopHits
}

// settleTies computes the picks that may have ties again, from the rows that share
// a _seq_no with their hits. Those hold every row that can decide them.
func (r *bucketReader) settleTies(ctx context.Context, run plan.Runner, groups []group) error {
	type cell struct {
		key  string
		pick int
	}
	tied, marks := map[cell]*value.Value{}, []int64{}
	picked := &plan.Aggregate{Input: r.search, Keys: r.step.Keys}
	for i, p := range r.metrics.picks {
		picked.Measures = append(picked.Measures, r.step.Measures[p.measure])
		for _, g := range groups {
			if hits := g.Get(p.path).Array(); mayTie(hits) {
				tied[cell{r.keyOf(g.row), i}] = &g.row[len(r.keys)+p.measure]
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
		return errInexact
	}
	err := r.recompute(ctx, run, picked, markedBy("_seq_no", marks), func(row value.Row) {
		for i, v := range row[len(r.keys):] {
			if at := (cell{r.keyOf(row), i}); tied[at] != nil {
				*tied[at] = v.Clone()
				delete(tied, at)
			}
		}
	})
	if err == nil && len(tied) > 0 { // deleted since
		return errInexact
	}
	return err
}
