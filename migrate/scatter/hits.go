package scatter

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// sortKey is how one of a hit's sort values orders it.
type sortKey struct {
	field      string
	options    gjson.Result
	descending bool
	ordering   ordering
}

// sortOf lists the keys of the body, and then those of the parameter.
func sortOf(given gjson.Result, param string) (keys []sortKey) {
	add := func(field, direction string, options gjson.Result) {
		descending := strings.EqualFold(direction, "desc") || (direction == "" && field == "_score")
		keys = append(keys, sortKey{field: field, options: options, descending: descending})
	}
	for _, key := range given.Array() {
		if !key.IsObject() {
			add(key.Str, "", gjson.Result{})
			continue
		}
		for field, options := range key.ForEach {
			add(field.Str, cmp.Or(options.Str, options.Get("order").Str), options)
		}
	}
	for _, key := range strings.FieldsFunc(param, func(r rune) bool { return r == ',' }) {
		if colon := strings.LastIndex(key, ":"); colon < 0 {
			add(key, "", gjson.Result{})
		} else if direction := key[colon+1:]; direction == "asc" || direction == "desc" { // a cluster ignores any other
			add(key[:colon], direction, gjson.Result{})
		}
	}
	return keys
}

func (k sortKey) isField() bool {
	return !slices.Contains([]string{"_score", "_doc", "_script", "_geo_distance"}, k.field)
}

func (k *sortKey) learn(types fieldTypes) (err error) {
	switch {
	case k.options.Get("format").Exists() || k.options.Get("reverse").Exists() || k.options.Get("type").Str == "version":
		return refuse("the sort by [" + k.field + "]")
	case k.field == "_script" && k.options.Get("type").Str == "string":
		k.ordering = byText
	case !k.isField() || k.options.Get("numeric_type").Exists():
		k.ordering = byFraction
	default:
		k.ordering, err = types.orderingOf(k.field)
		// Each type of number has its own stand-in for a missing value.
		if err == nil && len(types[k.field]) > 1 && k.ordering != byText {
			err = types.refuse(k.field)
		}
	}
	return err
}

func (k sortKey) compare(a, b gjson.Result) int {
	isMissingA, isMissingB := a.Type == gjson.Null, b.Type == gjson.Null
	switch {
	case isMissingA && isMissingB:
		return 0
	case isMissingA || isMissingB:
		if isMissingA == (k.options.Get("missing").Str == "_first") {
			return -1
		}
		return 1
	case k.descending:
		return k.ordering.compare(b, a)
	}
	return k.ordering.compare(a, b)
}

type hit struct {
	json  string
	score float64
	sort  []gjson.Result
}

func (s *search) compareHits(a, b hit) int {
	if len(a.sort) == 0 {
		return cmp.Compare(b.score, a.score)
	}
	for i, key := range s.sort[:min(len(s.sort), len(a.sort), len(b.sort))] {
		if sign := key.compare(a.sort[i], b.sort[i]); sign != 0 {
			return sign
		}
	}
	return 0
}

func (s *search) mergeHits(parts []gjson.Result) (merged object) {
	if totals := membersOf(parts, "total"); len(totals) > 0 {
		merged.setJSON("total", s.mergeTotals(totals))
	}
	merged.set("max_score", nil)
	for _, score := range membersOf(parts, "max_score") {
		if best := merged.get("max_score"); score.Type == gjson.Number && (best.Type == gjson.Null || score.Num > best.Num) {
			merged.setJSON("max_score", score.Raw)
		}
	}
	var hits []hit
	for _, list := range membersOf(parts, "hits") {
		for _, each := range list.ForEach {
			hits = append(hits, hit{each.Raw, each.Get("_score").Num, each.Get("sort").Array()})
		}
	}
	slices.SortStableFunc(hits, s.compareHits)
	var page []string
	for _, each := range hits[min(s.from, len(hits)):min(s.from+s.size, len(hits))] {
		page = append(page, each.json)
	}
	merged.setJSON("hits", listOf(page))
	return merged
}

// mergeTotals stops counting where one cluster would.
func (s *search) mergeTotals(totals []gjson.Result) string {
	var sum int64
	if !totals[0].IsObject() {
		for _, total := range totals {
			sum += total.Int()
		}
		return strconv.FormatInt(max(sum, -1), 10)
	}
	sum = sumOf(totals, "value")
	relation := "eq"
	if slices.ContainsFunc(membersOf(totals, "relation"), func(each gjson.Result) bool { return each.Str != "eq" }) {
		relation = "gte"
	}
	const countedByDefault = "10000"
	if most, err := strconv.ParseInt(cmp.Or(s.option("track_total_hits"), countedByDefault), 10, 64); err == nil && sum > most {
		sum, relation = most, "gte"
	}
	var total object
	total.set("value", sum)
	total.set("relation", relation)
	return total.String()
}
