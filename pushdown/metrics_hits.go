package pushdown

import (
	"maps"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	registerMetric(firstRowsMetric, "first", "take", "list")
	registerMetric(lastMetric, "last")
	registerMetric(timedMetric, "earliest", "latest")
}

// MostTopHits is the cluster's default for index.max_inner_result_window.
const MostTopHits = 100

// pick is a measure that some first hits of a bucket decide.
type pick struct {
	Measure int
	Path    string // of the hits
}

// topHits returns what reads the first argument in a bucket's first rows where
// present is not null, or nil. One hit more shows whether the last is tied.
func (c *metricCall) topHits(present plan.Expr, size int, sort []any) func(Bucket) (_ []value.Value, exact bool) {
	field, stored := c.search.path(c.args[0])
	if !stored || size < 1 || size > MostTopHits || c.planner.Without[SequenceNumbers] {
		return nil
	}
	if c = c.where(plan.Predicate("isnotnull", present)); c == nil {
		return nil
	}
	decoder := c.search.Table.NewDecoder([]string{field})
	options := dsl.Object{"size": min(size+1, MostTopHits), "sort": sort, "seq_no_primary_term": true}
	maps.Copy(options, decoder.Request())
	path := c.add("top_hits", options) + ".hits.hits"
	c.Heavy, c.Picks = true, append(c.Picks, pick{Measure: len(c.Read), Path: path})
	return func(b Bucket) (values []value.Value, exact bool) {
		for _, hit := range b.Get(path).ForEach {
			row, exact := decoder.ExactHit(hit)
			if !exact {
				return nil, false
			}
			if values = append(values, row[0]); len(values) == size {
				break
			}
		}
		return values, true
	}
}

// rowOrder returns the search's row order, after some keys of the call's own.
func (c *metricCall) rowOrder(first ...plan.SortKey) ([]any, bool) {
	sort, guards, ok := c.planner.SortClauses(c.search, slices.Concat(first, c.search.Order))
	c.guards = append(c.guards, guards...)
	return sort, ok
}

func (c *metricCall) overFirstRows(size int, sort []any) metric {
	read := c.topHits(c.args[0], size, sort)
	if read == nil {
		return nil
	}
	return c.fold(func(b Bucket) ([]value.Value, bool) {
		values, exact := read(b)
		return values, exact && !slices.ContainsFunc(values, value.Value.IsNull)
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
	if len(c.search.Order) > 0 {
		return nil
	}
	return c.overFirstRows(1, []any{BySeqNo("desc"), byIndex("desc")})
}

func timedMetric(c *metricCall) metric {
	sort, ok := c.rowOrder(plan.SortKey{Value: c.args[1], Descending: c.measure.Fn.Name == "latest"})
	read := c.topHits(c.args[1], 1, sort)
	if !ok || read == nil {
		return nil
	}
	return func(b Bucket) (value.Value, bool) {
		values, exact := read(b)
		return append(values, value.Null)[0], exact
	}
}
