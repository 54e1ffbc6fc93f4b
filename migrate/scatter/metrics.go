package scatter

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// mergeMetric takes the count and sum of an average from weights.
func (a *aggregation) mergeMetric(results, weights []gjson.Result) (object, error) {
	merged := objectOf(results[0])
	switch a.kind {
	case "min":
		takeExtreme(&merged, results, "value", -1)
		return merged, nil
	case "max":
		takeExtreme(&merged, results, "value", 1)
		return merged, nil
	case "value_count":
		merged.set("value", sumOf(results, "value"))
		return merged, nil
	}
	if len(membersOf(results, "value_as_string"))+len(membersOf(results, "sum_as_string")) > 0 {
		return nil, a.refuse(", whose value is formatted,")
	}
	var sum float64
	for _, part := range slices.Concat(membersOf(weights, "value"), membersOf(weights, "sum")) {
		sum += floatOf(part)
	}
	if math.IsInf(sum, 0) || math.IsNaN(sum) {
		return nil, a.refuse(", whose sum is not finite,")
	}
	var mean any
	count := sumOf(weights, "count")
	if count > 0 {
		mean = double(sum / float64(count))
	}
	switch a.kind {
	case "sum":
		merged.set("value", double(sum))
	case "avg":
		merged.set("value", mean)
	case "stats":
		takeExtreme(&merged, results, "min", -1)
		takeExtreme(&merged, results, "max", 1)
		merged.set("count", count)
		merged.set("sum", double(sum))
		merged.set("avg", mean)
	}
	return merged, nil
}

// takeExtreme keeps the least value under a name, or with a positive sign the greatest.
func takeExtreme(merged *object, results []gjson.Result, name string, sign int) {
	for _, result := range results {
		own, best := result.Get(name), merged.get(name)
		if own.Type != gjson.Null && (best.Type == gjson.Null || byFraction.compare(own, best) == sign) {
			merged.setJSON(name, own.Raw)
			if formatted := result.Get(name + "_as_string"); formatted.Exists() {
				merged.setJSON(name+"_as_string", formatted.Raw)
			}
		}
	}
}

// double is written as a cluster does, with a point or an exponent even if it is whole.
type double float64

func (d double) MarshalJSON() ([]byte, error) {
	text := strconv.AppendFloat(nil, float64(d), 'g', -1, 64)
	if !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text, nil
}
