package pushdown

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

func init() { registerMetric(percentileMetric, "percentile", "median") }

// A cluster's t-digest blurs even a few values, and differently from version to
// version. So the percentiles of small groups are computed from their rows.
const (
	smallGroupValues = 100
	// mostSmallGroups keeps the query for their rows under the limit on clauses.
	mostSmallGroups = 200
)

// digest is one percentiles aggregation, which all percents of a field share.
type digest struct {
	path, countPath string
	percents        []float64
}

func percentileMetric(c *metricCall) metric {
	percent, compression, err := function.PercentileOptions(plan.SiteOf(c.measure.Args, c.measure.Column.Of))
	source, ok := c.numbers(c.args[0])
	if err != nil || !ok {
		return nil
	}
	c.heavy = true
	countPath := c.add("value_count", source) + ".value"
	identity := fmt.Sprint(countPath, " ", compression)
	d := c.digests[identity]
	if d == nil {
		d = &digest{countPath: countPath, percents: []float64{percent}}
		d.path = c.add("percentiles", source, dsl.Object{"percents": &d.percents, "keyed": false, "tdigest": dsl.Object{"compression": compression}})
		c.digests[identity] = d
	} else if !slices.Contains(d.percents, percent) {
		d.percents = append(d.percents, percent)
	}
	rows := c.rows()
	return func(b bucket) (value.Value, bool) {
		if rows(b) == 0 {
			return value.Null, true
		}
		if b.Get(countPath).Int() == 0 {
			return function.PercentileOfNulls(c.measure.Column.Of), true
		}
		for _, found := range b.Get(d.path + ".values").ForEach {
			if found.Get("key").Num == percent {
				v := found.Get("value").Num
				return value.CoerceEach(value.OfDouble(v), c.measure.Column.Of), !c.measure.Column.Of.IsInteger() || max(v, -v) < exactDoubles
			}
		}
		return value.Null, false
	}
}

func (m *metricSet) blurs(b bucket) bool {
	for _, d := range m.digests {
		if n := b.Get(d.countPath).Int(); n > 1 && n <= smallGroupValues {
			return true
		}
	}
	return false
}

// sharpen computes small groups again from their rows, where a percentile needs it.
func (r *bucketReader) sharpen(ctx context.Context, run plan.Runner, groups []group, docs int64) error {
	if len(r.metrics.digests) == 0 {
		return nil
	}
	small := map[string]value.Row{}
	var members []dsl.Object
	for _, g := range groups {
		if !r.metrics.blurs(g.bucket) {
			continue
		}
		if len(members) == mostSmallGroups || slices.ContainsFunc(r.keys, bucketKey.isScript) {
			return errInexact
		}
		small[r.keyOf(g.row)], members = g.row, append(members, r.membersOf(g.keys))
	}
	if docs <= function.ExactPercentileValues && docs > 1 { // a scan this short is cheap, and exact throughout
		return errInexact
	}
	if len(small) == 0 {
		return nil
	}
	return r.recompute(ctx, run, r.step, dsl.Any(members...), func(row value.Row) { copy(small[r.keyOf(row)], row.Clone()) })
}

// recompute has the coordinator aggregate the search's documents that match query.
func (r *bucketReader) recompute(ctx context.Context, run plan.Runner, step *plan.Aggregate, query dsl.Object, each func(value.Row)) error {
	rows, err := run(ctx, r.planner.lower(plan.Prune(withInput(step, r.search.among(query)))))
	if err != nil {
		return err
	}
	return plan.Drain(ctx, rows, func(row value.Row) error {
		each(row)
		return nil
	})
}

func (a *aggregation) keyOf(row value.Row) string {
	return string(value.AppendKey(nil, value.OfArray(row[:len(a.keys)])))
}

func (a *aggregation) membersOf(keys []gjson.Result) dsl.Object {
	queries := make([]dsl.Object, len(keys))
	for i, key := range keys {
		if queries[i] = a.keys[i].empty; key.Type != gjson.Null {
			queries[i] = a.keys[i].members(key)
		}
	}
	return dsl.All(queries...)
}

// among returns a search that may skip the documents that query does not match.
// What reads it must give the same answer with or without them.
func (s *search) among(query dsl.Object) *search {
	narrowed := *s
	narrowed.filters = append(slices.Clip(s.filters), query)
	return &narrowed
}
