package scatter

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
)

// mostTerms is the most buckets that a terms aggregation may have on one cluster, unless its size is greater.
const mostTerms = 10000

func (a *aggregation) isHistogram() bool { return slices.Contains(histograms, a.kind) }

func (a *aggregation) leastCount() int64 {
	if given := a.given.Get("min_doc_count"); given.Exists() || a.kind != "terms" {
		return given.Int()
	}
	return 1
}

func (a *aggregation) size() int64 {
	if given := a.given.Get("size"); given.Exists() {
		return given.Int()
	}
	return 10
}

// askForAllBuckets keeps a cluster from leaving out a bucket that the others could make count.
func (a *aggregation) askForAllBuckets(isInner bool) error {
	if a.kind != "terms" && !a.isHistogram() {
		return nil
	}
	if a.leastCount() > 1 {
		a.options.set("min_doc_count", 1)
	}
	bounds := a.given.Get("extended_bounds")
	switch {
	case bounds.Exists() && (bounds.Get("min").Type == gjson.Null || bounds.Get("max").Type == gjson.Null):
		return a.refuse(", whose extended_bounds lack an end,")
	case a.kind != "terms":
		return nil
	case a.size() < 1:
		return diag.New(diag.Syntax, "the size of the aggregation [%s] must be greater than 0", a.name)
	case a.leastCount() == 0 && isInner: // a cluster lists no terms under a bucket that it lacks
		return a.refuse(", which asks for empty buckets inside another,")
	}
	// A cluster that returns the extra one may have left out others.
	a.options.set("size", max(mostTerms, a.size())+1)
	a.options.setJSON("shard_size", a.options.get("size").Raw)
	a.options.remove("shard_min_doc_count")
	return nil
}

// trimsGaps is true of a histogram that has empty buckets only between others.
func (a *aggregation) trimsGaps() bool {
	return a.isHistogram() && a.leastCount() == 0 && !a.given.Get("extended_bounds").Exists()
}

// widen has every cluster fill a histogram's gaps over the keys of all, and reports whether they must be asked again.
// With the user's own bounds, each cluster fills all from there to its data.
func (all aggregations) widen(parents []gjson.Result) (again bool) {
	for _, a := range all {
		_, results := a.resultsIn(parents)
		var buckets []gjson.Result
		for _, each := range bucketsIn(results) {
			buckets = append(buckets, each.given)
		}
		if keys := membersOf(buckets, "key"); a.trimsGaps() && a.options.find("extended_bounds") < 0 && len(keys) > 0 {
			least, greatest := slices.MinFunc(keys, byFraction.compare), slices.MaxFunc(keys, byFraction.compare)
			a.options.setJSON("extended_bounds", object{{"min", least.Raw}, {"max", greatest.Raw}}.String())
			again = true
		}
		if slices.Contains(containers, a.kind) {
			buckets = results
		}
		again = a.inner.widen(buckets) || again
	}
	return again
}

// bucket is one cluster's, and then stands for all of its key.
type bucket struct {
	given gjson.Result
	// name is its name among keyed buckets, and place its position in its result.
	name  string
	place int
	key   gjson.Result

	count  int64
	merged object
}

func bucketsIn(results []gjson.Result) (buckets []*bucket) {
	for _, list := range membersOf(results, "buckets") {
		place := 0
		for name, given := range list.ForEach {
			buckets = append(buckets, &bucket{given: given, name: name.Str, place: place, key: given.Get("key")})
			place++
		}
	}
	return buckets
}

func (a *aggregation) mergeBucket(parts []gjson.Result) (object, error) {
	merged := objectOf(parts[0])
	merged.set("doc_count", sumOf(parts, "doc_count"))
	err := a.inner.merge(parts, &merged)
	return merged, err
}

func (a *aggregation) mergeBuckets(results []gjson.Result) (object, error) {
	hasKeys := a.kind == "terms" || a.isHistogram()
	buckets, err := a.unite(results, hasKeys)
	if err == nil && hasKeys {
		buckets, err = a.order(buckets)
	}
	if err != nil {
		return nil, err
	}
	merged := objectOf(results[0])
	if a.kind == "terms" {
		size := min(int(a.size()), len(buckets))
		var others int64
		for _, each := range buckets[size:] {
			others += each.count
		}
		buckets = buckets[:size]
		merged.set("doc_count_error_upper_bound", 0)
		merged.set("sum_other_doc_count", others)
	}
	var keyed object
	var listed []string
	for _, each := range buckets {
		listed = append(listed, each.merged.String())
		keyed = append(keyed, member{each.name, listed[len(listed)-1]})
	}
	if merged.get("buckets").IsObject() {
		merged.setJSON("buckets", keyed.String())
	} else {
		merged.setJSON("buckets", listOf(listed))
	}
	return merged, nil
}

// unite merges the buckets of equal keys, in the order of those. Ranges and filters are matched by their position.
func (a *aggregation) unite(results []gjson.Result, hasKeys bool) (united []*bucket, err error) {
	all := bucketsIn(results)
	compare := func(x, y *bucket) int { return cmp.Compare(x.place, y.place) }
	if hasKeys {
		compare = func(x, y *bucket) int { return a.ordering.compare(x.key, y.key) }
	}
	if err := a.checkComparable(results, all, hasKeys); err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, compare)
	for len(all) > 0 {
		first := all[0]
		var parts []gjson.Result
		for ; len(all) > 0 && compare(first, all[0]) == 0; all = all[1:] {
			parts = append(parts, all[0].given)
		}
		first.count = sumOf(parts, "doc_count")
		if first.merged, err = a.mergeBucket(parts); err != nil {
			return nil, err
		}
		united = append(united, first)
	}
	return united, nil
}

func (a *aggregation) checkComparable(results []gjson.Result, all []*bucket, hasKeys bool) error {
	for _, each := range all {
		if a.kind == "terms" && int64(each.place) >= max(mostTerms, a.size()) {
			return a.refuse(fmt.Sprintf(", which has over %d buckets on one of them,", each.place))
		}
		if hasKeys && each.key.Type != all[0].key.Type {
			return a.refuse(", whose keys are numbers on one and texts on another,")
		}
		if !hasKeys && len(all) != len(results)*(all[len(all)-1].place+1) {
			return a.refuse(", which has other buckets on each,")
		}
	}
	return nil
}

// order filters and sorts buckets as the user asked. They come in the order of their keys, which settles ties.
func (a *aggregation) order(buckets []*bucket) ([]*bucket, error) {
	buckets = slices.DeleteFunc(buckets, func(each *bucket) bool { return each.count < a.leastCount() })
	for a.trimsGaps() && len(buckets) > 0 && buckets[0].count == 0 {
		buckets = buckets[1:]
	}
	for a.trimsGaps() && len(buckets) > 0 && buckets[len(buckets)-1].count == 0 {
		buckets = buckets[:len(buckets)-1]
	}
	criteria := a.given.Get("order").Array()
	if len(criteria) == 0 && a.kind == "terms" {
		criteria = []gjson.Result{gjson.Parse(`{"_count":"desc"}`)}
	}
	for _, criterion := range slices.Backward(criteria) {
		compare, err := a.comparer(objectOf(criterion))
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(buckets, compare)
	}
	return buckets, nil
}

func (a *aggregation) comparer(criterion object) (func(x, y *bucket) int, error) {
	if len(criterion) != 1 {
		return nil, a.refuse(", which has several criteria in one object of its order,")
	}
	path, sign := criterion[0].name, 1
	if strings.EqualFold(criterion.get(path).Str, "desc") {
		sign = -1
	}
	switch path {
	case "_count":
		return func(x, y *bucket) int { return sign * cmp.Compare(x.count, y.count) }, nil
	case "_key", "_term", "_time":
		return func(x, y *bucket) int { return sign * a.ordering.compare(x.key, y.key) }, nil
	}
	valueOf := a.inner.valueAt(path)
	if valueOf == nil {
		return nil, a.refuse(", which is ordered by " + path + ",")
	}
	return func(x, y *bucket) int {
		// An average of nothing comes last in either direction.
		left, right := float64(-sign)*valueOf(x), float64(-sign)*valueOf(y)
		return cmp.Compare(right, left)
	}, nil
}

// valueAt returns what reads a metric or a count of a bucket, or nil for any other path.
func (all aggregations) valueAt(path string) func(*bucket) float64 {
	name, property := path, ""
	if dot := strings.LastIndex(path, "."); dot >= 0 {
		name, property = path[:dot], path[dot+1:]
	}
	at := slices.IndexFunc(all, func(a *aggregation) bool { return a.name == name })
	if at < 0 {
		return nil
	}
	a := all[at]
	meaning := a.kind
	switch {
	case slices.Contains(containers, a.kind) && cmp.Or(property, "doc_count") == "doc_count":
		property = "doc_count"
	case a.kind == "stats":
		meaning = property
	case slices.Contains(metrics, a.kind):
		property = "value"
	default:
		return nil
	}
	ofNothing := map[string]float64{"min": math.Inf(1), "max": math.Inf(-1), "avg": math.NaN()}[meaning]
	return func(b *bucket) float64 {
		for _, m := range b.merged {
			if _, plain, _ := strings.Cut(m.name, "#"); (a.isTyped && plain == name) || (!a.isTyped && m.name == name) {
				if found := gjson.Get(m.json, property); found.Type != gjson.Null {
					return floatOf(found)
				}
			}
		}
		return ofNothing
	}
}
