package pushdown

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

func init() {
	registerMetric(extremeMetric, "min", "max")
	registerMetric(distinctMetric, "distinct_count")
	registerMetric(valuesMetric, "values")
	registerMetric(firstRowsMetric, "first", "take", "list")
	registerMetric(lastMetric, "last")
	registerMetric(timedMetric, "earliest", "latest")
}

const (
	// mostTopHits is the cluster's default for index.max_inner_result_window.
	mostTopHits = 100
	// mostValues is how many of a group's distinct values are asked for.
	mostValues = 10_000
)

func extremeMetric(c *metricCall) metric {
	e, name := c.args[0], c.measure.Fn.Name
	source, ok := c.numbers(e)
	if e.Type() == value.Timestamp || e.Type() == value.Date {
		source, ok = c.field(e)
	}
	if !ok {
		return extremeTermMetric(c)
	}
	path := c.add(name, source) + ".value"
	return func(b bucket) (value.Value, bool) {
		found := b.Get(path)
		v := value.OfDouble(found.Num)
		switch {
		case found.Type == gjson.Null:
			return value.Null, true
		case e.Type().IsTemporal():
			v = value.OfTimestamp(time.UnixMilli(int64(found.Num)))
		}
		return value.CoerceEach(v, e.Type()), found.Type == gjson.Number && (!e.Type().IsInteger() || math.Abs(found.Num) < exactDoubles)
	}
}

func extremeTermMetric(c *metricCall) metric {
	if c.args[0].Type() == value.Time { // the index may order times by a date that they lack
		return nil
	}
	direction := map[string]string{"min": "asc", "max": "desc"}[c.measure.Fn.Name]
	return c.overTerms(dsl.Object{"size": 1, "order": dsl.Object{"_key": direction}}, false)
}

func valuesMetric(c *metricCall) metric {
	if c.planner.Env.Settings.ValuesLimit > 0 { // which values are kept depends on row order
		return nil
	}
	return c.overTerms(dsl.Object{"size": mostValues, "order": dsl.Object{"_key": "asc"}}, true)
}

// overTerms computes the measure from some of its argument's distinct values, or all.
func (c *metricCall) overTerms(options dsl.Object, all bool) metric {
	key, ok := c.terms(c.args[0])
	if !ok {
		return nil
	}
	c.heavy = true
	path := c.add("terms", key.options, options)
	return c.fold(func(b bucket) (values []value.Value, exact bool) {
		terms := b.Get(path)
		for _, term := range terms.Get("buckets").ForEach {
			v, ok := key.decode(term.Get("key"))
			if !ok {
				return nil, false
			}
			values = append(values, v)
		}
		return values, !all || terms.Get("sum_other_doc_count").Int() == 0
	})
}

// fold finishes a measure by giving its accumulator the values that decide it.
func (c *metricCall) fold(deciding func(bucket) ([]value.Value, bool)) metric {
	start, err := c.measure.Fn.Prepare(c.planner.Env, plan.SiteOf(c.measure.Args, c.measure.Column.Of))
	if err != nil {
		return nil
	}
	rows := c.rows()
	return func(b bucket) (value.Value, bool) {
		values, exact := deciding(b)
		if len(values) == 0 && rows(b) > 0 {
			values = []value.Value{value.Null}
		}
		accumulator := start()
		for i := range values {
			if _, err := accumulator.Add(values[i : i+1]); err != nil {
				return value.Null, false
			}
		}
		result, err := accumulator.Result()
		return result, exact && err == nil
	}
}

// distinctMetric uses the cluster's sketch at its default precision, and for a
// small count that is all but certain to be exact.
func distinctMetric(c *metricCall) metric {
	key, ok := c.terms(c.args[0])
	if !ok {
		return nil
	}
	c.heavy = true
	path := c.add("cardinality", key.options) + ".value"
	return func(b bucket) (value.Value, bool) { return value.OfLong(b.Get(path).Int()), true }
}

// topHits asks for the first argument in the first rows where present is not null.
// It returns the path of the hits and their reader, which is nil if it cannot.
func (c *metricCall) topHits(present plan.Expr, size int, sort []any) (string, func(hit gjson.Result) value.Value) {
	path, stored := c.search.path(c.args[0])
	if !stored || size < 1 || size > mostTopHits {
		return "", nil
	}
	if c = c.where(plan.Predicate("isnotnull", present)); c == nil {
		return "", nil
	}
	c.heavy = true
	decoder := c.search.table.NewDecoder([]string{path})
	options := dsl.Object{"size": size, "sort": sort}
	maps.Copy(options, decoder.Request())
	return c.add("top_hits", options) + ".hits.hits", func(hit gjson.Result) value.Value { return decoder.Hit(hit)[0] }
}

// rowOrder returns the search's row order, after some keys of the call's own.
func (c *metricCall) rowOrder(first ...plan.SortKey) ([]any, bool) {
	sort, guards, ok := c.planner.sortClauses(c.search, slices.Concat(first, c.search.order))
	c.guards = append(c.guards, guards...)
	return sort, ok
}

func firstRowsMetric(c *metricCall) metric {
	size := 1
	switch c.measure.Fn.Name {
	case "take":
		size, _ = function.TakeSize(plan.SiteOf(c.measure.Args, value.Array))
	case "list":
		size = function.ListSize
	}
	sort, ok := c.rowOrder()
	path, read := c.topHits(c.args[0], size, sort)
	if !ok || read == nil {
		return nil
	}
	return c.fold(func(b bucket) (values []value.Value, exact bool) {
		for _, hit := range b.Get(path).ForEach {
			values = append(values, read(hit))
		}
		return values, !slices.ContainsFunc(values, value.Value.IsNull)
	})
}

// lastMetric reads rows backwards. The cluster still lists a tie by ascending
// shard, so the last row is at the end of the first tie.
func lastMetric(c *metricCall) metric {
	const size = 4
	path, read := c.topHits(c.args[0], size, []any{dsl.Object{"_seq_no": "desc"}, dsl.Object{"_index": "desc"}})
	if read == nil || len(c.search.order) > 0 {
		return nil
	}
	return func(b bucket) (value.Value, bool) {
		hits := b.Get(path).Array()
		if len(hits) == 0 {
			return value.Null, true
		}
		tied := slices.DeleteFunc(slices.Clone(hits), func(hit gjson.Result) bool { return hit.Get("sort").Raw != hits[0].Get("sort").Raw })
		last := read(tied[len(tied)-1])
		return last, len(tied) < size && !last.IsNull()
	}
}

func timedMetric(c *metricCall) metric {
	sort, ok := c.rowOrder(plan.SortKey{Value: c.args[1], Descending: c.measure.Fn.Name == "latest"})
	path, read := c.topHits(c.args[1], 1, sort)
	if !ok || read == nil {
		return nil
	}
	return func(b bucket) (value.Value, bool) {
		if hit := b.Get(path + ".0"); hit.Exists() {
			return read(hit), true
		}
		return value.Null, true
	}
}
