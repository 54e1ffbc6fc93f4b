package pushdown

import (
	"math"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	registerMetric(extremeMetric, "min", "max")
	registerMetric(distinctMetric, "distinct_count")
	registerMetric(valuesMetric, "values")
}

// mostValues is how many of a group's distinct values are asked for.
const mostValues = 10_000

func extremeMetric(c *metricCall) metric {
	e, name := c.args[0], c.measure.Fn.Name
	if stored, ok := c.planner.DocValues(c.search, e); ok && stored.Mapping.Type == "date_nanos" && e.Type() == value.Timestamp {
		return extremeNanosMetric(c, stored)
	}
	source, ok := c.numbers(e)
	if e.Type() == value.Timestamp || e.Type() == value.Date {
		source, ok = c.field(e)
	}
	if !ok {
		return extremeTermMetric(c)
	}
	var extreme func(Bucket) gjson.Result
	switch kind, _ := ExtremeAggregation(name, c.search.Field(e)); {
	case kind == "stats" || (c.grouped && e.Type().IsNumeric()):
		c.summarise(kind, source)
		extreme = c.statistic(name, source)
	default: // without groups, the cluster reads it off the ends of its index
		path := c.add(kind, source) + ".value"
		extreme = func(b Bucket) gjson.Result { return b.Get(path) }
	}
	return func(b Bucket) (value.Value, bool) {
		found := extreme(b)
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

// extremeNanosMetric reads a hit's sort value, since min and max round to milliseconds.
func extremeNanosMetric(c *metricCall, stored docValues) metric {
	order := dsl.Object{"order": map[string]string{"min": "asc", "max": "desc"}[c.measure.Fn.Name], "unmapped_type": "date_nanos"}
	c.Heavy, c.guards = true, append(c.guards, stored.guards...)
	path := c.within(dsl.Exists(stored.Path)).add("top_hits", dsl.Object{"size": 1, "stored_fields": "_none_", "sort": []dsl.Object{{stored.Path: order}}})
	return func(b Bucket) (value.Value, bool) {
		if nanos := b.Get(path + ".hits.hits.0.sort.0"); nanos.Exists() {
			return value.OfTimestamp(time.Unix(0, nanos.Int())), true
		}
		return value.Null, true
	}
}

// ExtremeAggregation returns the aggregation for min or max, and the member of its
// reply. In OpenSearch 3.5, a min of a field that an index lacks makes the buckets
// around it lose all that index's documents.
func ExtremeAggregation(name string, f *schema.Field) (kind, member string) {
	if name == "min" && f != nil && !f.Everywhere {
		return "stats", name
	}
	return name, "value"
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
	c.Heavy = true
	path := c.add("terms", key.Options, options)
	return c.fold(func(b Bucket) (values []value.Value, exact bool) {
		terms := b.Get(path)
		for _, term := range terms.Get("buckets").ForEach {
			v, ok := key.Decode(term.Get("key"))
			if !ok {
				return nil, false
			}
			values = append(values, v)
		}
		return values, !all || terms.Get("sum_other_doc_count").Int() == 0
	})
}

// fold finishes a measure by giving its accumulator the values that decide it.
func (c *metricCall) fold(deciding func(Bucket) ([]value.Value, bool)) metric {
	start, err := c.measure.Fn.Prepare(c.planner.Env, plan.SiteOf(c.measure.Args, c.measure.Column.Of))
	if err != nil {
		return nil
	}
	rows := c.rows()
	return func(b Bucket) (value.Value, bool) {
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
	c.Heavy = true
	path := c.add("cardinality", key.Options) + ".value"
	return func(b Bucket) (value.Value, bool) { return value.OfLong(b.Get(path).Int()), true }
}
