package scatter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pplproxy/internal/rest"
)

// mostTerms is how many buckets of a terms aggregation each cluster is asked for. It must have no more.
const mostTerms = 10000

// countSuffix names the count that is asked for beside an average.
const countSuffix = "--weight"

type aggregations []*aggregation

type aggregation struct {
	name, kind string
	// options are part of the request, and are changed so that the replies can be merged. given are the user's.
	options, given object
	inner          aggregations
}

var (
	metrics    = []string{"sum", "value_count", "min", "max", "avg", "stats"}
	containers = []string{"filter", "missing", "global", "nested", "reverse_nested"}
	histograms = []string{"histogram", "date_histogram"}
	mergeable  = slices.Concat(metrics, containers, histograms, []string{"terms", "filters", "range", "date_range", "ip_range"})
)

// prepare reads the aggregations of a request, or of another aggregation.
func prepare(parent object) (all aggregations, err error) {
	definitions, _ := parent["aggs"].(object)
	if definitions == nil {
		definitions, _ = parent["aggregations"].(object)
	}
	var refused []string
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		definition, _ := definitions[name].(object)
		a := &aggregation{name: name}
		for kind, options := range definition {
			if kind != "aggs" && kind != "aggregations" && kind != "meta" {
				a.kind = kind
				a.options, _ = options.(object)
			}
		}
		a.given = maps.Clone(a.options)
		if a.options == nil || !slices.Contains(mergeable, a.kind) {
			refused = append(refused, fmt.Sprintf("[%s] (%s)", name, a.kind))
			continue
		}
		if a.inner, err = prepare(definition); err != nil {
			return nil, err
		}
		if a.kind == "avg" {
			definitions[name+countSuffix] = object{"stats": a.options}
		} else if a.kind == "terms" || slices.Contains(histograms, a.kind) {
			a.askForAll()
		}
		all = append(all, a)
	}
	if len(refused) > 0 {
		return nil, refuse("the aggregation " + strings.Join(refused, ", "))
	}
	return all, nil
}

func (a *aggregation) askForAll() {
	if whole(a.options["min_doc_count"]) > 1 {
		a.options["min_doc_count"] = 1
	}
	if a.kind == "terms" {
		a.options["size"] = max(mostTerms, whole(a.options["size"]))
		a.options["shard_size"] = a.options["size"]
		delete(a.options, "shard_min_doc_count")
	}
}

// resultsIn finds the results by name, which ?typed_keys puts after a type. key is how they are spelled.
func resultsIn(parents []object, name string) (key string, results []object) {
	for _, parent := range parents {
		for spelled, result := range parent {
			if _, plain, _ := strings.Cut(spelled, "#"); spelled == name || plain == name {
				if found, ok := result.(object); ok {
					key, results = cmp.Or(key, spelled), append(results, found)
				}
			}
		}
	}
	return key, results
}

// bucketsIn lists the buckets of results, with the names of those that are keyed.
func bucketsIn(results []object) (buckets []object, names []string) {
	for _, result := range results {
		if keyed, ok := result["buckets"].(object); ok {
			for _, name := range slices.Sorted(maps.Keys(keyed)) {
				buckets, names = append(buckets, rest.Child(keyed, name)), append(names, name)
			}
			continue
		}
		for i, bucket := range list(result["buckets"]) {
			buckets, names = append(buckets, bucket.(object)), append(names, cmp.Or(text(bucket.(object)["key"]), fmt.Sprint(i)))
		}
	}
	return buckets, names
}

func (a *aggregation) fillsGaps() bool {
	return slices.Contains(histograms, a.kind) && whole(a.given["min_doc_count"]) == 0
}

// widen has every cluster fill a histogram's gaps over the keys of all, and reports whether they must be asked again.
func (all aggregations) widen(parents []object) (again bool) {
	for _, a := range all {
		_, results := resultsIn(parents, a.name)
		buckets, _ := bucketsIn(results)
		// With the user's own bounds, each cluster fills all from there to its data.
		if a.fillsGaps() && a.options["extended_bounds"] == nil && len(buckets) > 0 {
			byKey := func(a, b object) int { return compare(a["key"], b["key"]) }
			a.options["extended_bounds"] = object{"min": slices.MinFunc(buckets, byKey)["key"], "max": slices.MaxFunc(buckets, byKey)["key"]}
			again = true
		}
		if slices.Contains(containers, a.kind) {
			buckets = results
		}
		again = a.inner.widen(buckets) || again
	}
	return again
}

func (all aggregations) merge(parents []object, into object) (err error) {
	for _, a := range all {
		key, results := resultsIn(parents, a.name)
		if len(results) == 0 {
			continue
		}
		weightKey, weights := resultsIn(parents, a.name+countSuffix)
		delete(into, weightKey)
		switch {
		case slices.Contains(metrics, a.kind):
			into[key], err = a.mergeMetric(results, weights)
		case slices.Contains(containers, a.kind):
			into[key], err = a.mergeBucket(results)
		default:
			into[key], err = a.mergeBuckets(results)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregation) mergeMetric(results, weights []object) (object, error) {
	merged := maps.Clone(results[0])
	total := func(parts []object, name string) (sum float64) {
		for _, part := range parts {
			sum += float(part[name])
		}
		return sum
	}
	extreme := func(name string, sign int) {
		for _, result := range results {
			if result[name] != nil && (merged[name] == nil || compare(result[name], merged[name]) == sign) {
				merged[name] = result[name]
				if result[name+"_as_string"] != nil {
					merged[name+"_as_string"] = result[name+"_as_string"]
				}
			}
		}
	}
	mean := func(parts []object) any {
		if count := total(parts, "count"); count > 0 {
			return total(parts, "sum") / count
		}
		return nil
	}
	switch a.kind {
	case "min", "max":
		extreme("value", map[string]int{"min": -1, "max": 1}[a.kind])
		return merged, nil
	case "value_count":
		merged["value"] = int64(total(results, "value"))
	case "sum":
		merged["value"] = total(results, "value")
	case "avg":
		merged["value"] = mean(weights)
	case "stats":
		extreme("min", -1)
		extreme("max", 1)
		merged["count"], merged["sum"], merged["avg"] = int64(total(results, "count")), total(results, "sum"), mean(results)
	}
	if slices.ContainsFunc(results, func(result object) bool { return result["value_as_string"] != nil || result["sum_as_string"] != nil }) {
		return nil, refuse(fmt.Sprintf("the formatted value of the aggregation [%s] (%s)", a.name, a.kind))
	}
	return merged, nil
}

func (a *aggregation) mergeBucket(parts []object) (object, error) {
	merged, count := maps.Clone(parts[0]), int64(0)
	for _, part := range parts {
		count += whole(part["doc_count"])
	}
	merged["doc_count"] = count
	return merged, a.inner.merge(parts, merged)
}

func (a *aggregation) mergeBuckets(results []object) (object, error) {
	merged := maps.Clone(results[0])
	all, names := bucketsIn(results)
	parts, order := map[string][]object{}, []string{}
	for i, name := range names {
		if parts[name] == nil {
			order = append(order, name)
		}
		parts[name] = append(parts[name], all[i])
	}
	buckets, keyed := []object{}, object{}
	for _, name := range order {
		bucket, err := a.mergeBucket(parts[name])
		if err != nil {
			return nil, err
		}
		buckets, keyed[name] = append(buckets, bucket), bucket
	}
	_, isKeyed := merged["buckets"].(object)
	switch isOrdered := a.kind == "terms" || slices.Contains(histograms, a.kind); {
	case isKeyed && isOrdered:
		return nil, refuse(fmt.Sprintf("the keyed buckets of [%s]", a.name))
	case isKeyed:
		merged["buckets"] = keyed
	case isOrdered:
		return merged, a.order(merged, results, buckets)
	default:
		merged["buckets"] = buckets
	}
	return merged, nil
}

// order sorts and cuts the buckets as the user asked.
func (a *aggregation) order(merged object, results, buckets []object) error {
	if slices.ContainsFunc(results, func(result object) bool { return whole(result["sum_other_doc_count"]) > 0 }) {
		return refuse(fmt.Sprintf("the aggregation [%s] (terms), which has over %d buckets on one of them,", a.name, mostTerms))
	}
	buckets = slices.DeleteFunc(buckets, func(bucket object) bool { return whole(bucket["doc_count"]) < whole(a.given["min_doc_count"]) })
	slices.SortFunc(buckets, func(a, b object) int { return compare(a["key"], b["key"]) })
	if a.fillsGaps() && a.given["extended_bounds"] == nil {
		for len(buckets) > 0 && whole(buckets[0]["doc_count"]) == 0 {
			buckets = buckets[1:]
		}
		for len(buckets) > 0 && whole(buckets[len(buckets)-1]["doc_count"]) == 0 {
			buckets = buckets[:len(buckets)-1]
		}
	}
	keys := list(a.given["order"])
	if len(keys) == 0 && a.kind == "terms" {
		keys = []any{object{"_count": "desc"}}
	}
	for _, key := range slices.Backward(keys) {
		for path, direction := range key.(object) { // the cluster has checked it
			if strings.ContainsAny(path, ">[") {
				return refuse(fmt.Sprintf("the order of [%s] by %s", a.name, path))
			}
			slices.SortStableFunc(buckets, func(a, b object) int {
				left, right := orderValue(a, path), orderValue(b, path)
				if strings.EqualFold(text(direction), "desc") || left == nil || right == nil {
					left, right = right, left
				}
				return compare(left, right)
			})
		}
	}
	if a.kind == "terms" {
		size, others := min(int(cmp.Or(whole(a.given["size"]), 10)), len(buckets)), int64(0)
		for _, bucket := range buckets[size:] {
			others += whole(bucket["doc_count"])
		}
		buckets, merged["sum_other_doc_count"], merged["doc_count_error_upper_bound"] = buckets[:size], others, 0
	}
	merged["buckets"] = buckets
	return nil
}

func orderValue(bucket object, path string) any {
	switch path {
	case "_count":
		return bucket["doc_count"]
	case "_key", "_term":
		return bucket["key"]
	}
	name, member := path, "value"
	if _, results := resultsIn([]object{bucket}, name); len(results) == 0 {
		name, member, _ = strings.Cut(path, ".")
	}
	if _, results := resultsIn([]object{bucket}, name); len(results) > 0 {
		return cmp.Or(results[0][member], results[0]["doc_count"])
	}
	return nil
}
