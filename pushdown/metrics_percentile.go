package pushdown

import (
	"fmt"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { registerMetric(percentileMetric, "percentile", "median") }

// A cluster's t-digest blurs even a few values, and differently from version to
// version. So the percentiles of small groups are computed from their rows.
const smallGroupValues = 100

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
	c.Heavy = true
	countPath := c.add("value_count", source) + ".value"
	identity := fmt.Sprint(countPath, " ", compression)
	d := c.Digests[identity]
	if d == nil {
		d = &digest{countPath: countPath, percents: []float64{percent}}
		d.path = c.add("percentiles", source, dsl.Object{"percents": &d.percents, "keyed": false, "tdigest": dsl.Object{"compression": compression}})
		c.Digests[identity] = d
	} else if !slices.Contains(d.percents, percent) {
		d.percents = append(d.percents, percent)
	}
	rows := c.rows()
	return func(b Bucket) (value.Value, bool) {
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

func (m *metricSet) Blurs(b Bucket) bool {
	for _, d := range m.Digests {
		if n := b.Get(d.countPath).Int(); n > 1 && n <= smallGroupValues {
			return true
		}
	}
	return false
}
