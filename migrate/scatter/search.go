// Package scatter answers one search from several clusters, exactly or not at all.
// Start reading at search.go.
package scatter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/big"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
)

type object = rest.Object

func refuse(what string) error {
	return diag.New(diag.Unsupported, "this search spans clusters, and %s cannot be merged exactly", what).
		Hint("name the indices of one cluster, or use PPL, which reads both")
}

// Search has ask send a request to every cluster, and merges their replies.
func Search(params url.Values, body []byte, ask func(url.Values, []byte) ([]object, error)) (object, error) {
	request := object{}
	if len(bytes.TrimSpace(body)) > 0 {
		if request = rest.DecodeObject(body); request == nil {
			return nil, diag.New(diag.Syntax, "the body of a search must be a JSON object")
		}
	}
	for _, name := range []string{"scroll", "collapse", "suggest", "suggest_field", "rescore", "profile", "slice", "source", "search_pipeline"} {
		if params.Has(name) || request[name] != nil {
			return nil, refuse(name)
		}
	}
	from, size := takeCount(params, request, "from", 0), takeCount(params, request, "size", 10)
	if from < 0 || size < 0 {
		return nil, diag.New(diag.Syntax, "from and size must be whole numbers from 0 on")
	}
	request["size"] = from + size
	aggregations, err := prepare(request)
	if err != nil {
		return nil, err
	}
	var replies []object
	for again := true; again; again = aggregations.widen(members(replies, "aggregations")) {
		sent, _ := json.Marshal(request) // it was read from JSON
		if replies, err = ask(params, sent); err != nil {
			return nil, err
		}
	}
	merged := object{"took": 0, "timed_out": false, "hits": mergeHits(members(replies, "hits"), orderOf(params, request), from, size)}
	shards := object{}
	for _, reply := range replies {
		merged["took"] = max(whole(merged["took"]), whole(reply["took"]))
		for _, flag := range []string{"timed_out", "terminated_early"} {
			if reply[flag] == true {
				merged[flag] = true
			}
		}
		for name, member := range rest.Child(reply, "_shards") {
			if failures, ok := member.([]any); ok {
				shards[name] = append(list(shards[name]), failures...)
			} else {
				shards[name] = whole(shards[name]) + whole(member)
			}
		}
	}
	merged["_shards"] = shards
	if results := members(replies, "aggregations"); len(results) > 0 {
		into := object{}
		merged["aggregations"], err = into, aggregations.merge(results, into)
	}
	return merged, err
}

// takeCount removes a number from the request. It is -1 if it is none.
func takeCount(params url.Values, request object, name string, fallback int) int {
	given := cmp.Or(params.Get(name), text(request[name]), strconv.Itoa(fallback))
	params.Del(name)
	delete(request, name)
	if count, err := strconv.Atoi(given); err == nil {
		return count
	}
	return -1
}

// sortKey is how one of a hit's sort values orders it.
type sortKey struct{ descending, missingFirst bool }

func orderOf(params url.Values, request object) (order []sortKey) {
	add := func(field string, options any) {
		settings, _ := options.(object)
		direction := strings.ToLower(cmp.Or(text(settings["order"]), text(options)))
		order = append(order, sortKey{direction == "desc" || (direction == "" && field == "_score"), settings["missing"] == "_first"})
	}
	for _, key := range list(request["sort"]) {
		fields, _ := key.(object)
		for field, options := range fields {
			add(field, options)
		}
		if field, ok := key.(string); ok {
			add(field, nil)
		}
	}
	for _, key := range strings.FieldsFunc(params.Get("sort"), func(r rune) bool { return r == ',' }) {
		field, direction, _ := strings.Cut(key, ":")
		add(field, direction)
	}
	return order
}

func mergeHits(parts []object, order []sortKey, from, size int) object {
	merged, hits := object{"max_score": nil}, []any{}
	for _, part := range parts {
		hits = append(hits, list(part["hits"])...)
		if score := part["max_score"]; score != nil && (merged["max_score"] == nil || compare(score, merged["max_score"]) > 0) {
			merged["max_score"] = score
		}
		if total, ok := part["total"].(object); ok {
			sum := rest.Child(merged, "total")
			sum["value"], sum["relation"] = whole(sum["value"])+whole(total["value"]), max(text(sum["relation"]), text(total["relation"])) // gte after eq
		} else if part["total"] != nil {
			merged["total"] = max(whole(merged["total"])+whole(part["total"]), -1)
		}
	}
	slices.SortStableFunc(hits, func(a, b any) int { return compareHits(a.(object), b.(object), order) })
	merged["hits"] = hits[min(from, len(hits)):min(from+size, len(hits))]
	return merged
}

func compareHits(a, b object, order []sortKey) int {
	left, right := list(a["sort"]), list(b["sort"])
	if len(left) == 0 {
		return compare(b["_score"], a["_score"])
	}
	for i, key := range order[:min(len(order), len(left), len(right))] {
		sign := compare(left[i], right[i])
		if isMissing := left[i] == nil || right[i] == nil; (isMissing && !key.missingFirst) || (!isMissing && key.descending) {
			sign = -sign
		}
		if sign != 0 {
			return sign
		}
	}
	return 0
}

// compare orders values as a cluster does, with null first.
func compare(a, b any) int {
	if a == nil || b == nil {
		return cmp.Compare(len(list(a)), len(list(b)))
	}
	if left, right := number(a), number(b); left != nil && right != nil {
		return left.Cmp(right)
	}
	left, leftErr := netip.ParseAddr(text(a))
	if right, rightErr := netip.ParseAddr(text(b)); leftErr == nil && rightErr == nil {
		return left.Compare(right)
	}
	return cmp.Compare(text(a), text(b))
}

// number is nil for what is none. A long keeps all its digits.
func number(v any) *big.Float {
	if _, isText := v.(string); isText && v != "Infinity" && v != "-Infinity" {
		return nil
	}
	parsed, _ := new(big.Float).SetPrec(80).SetString(strings.TrimSuffix(text(v), "inity"))
	return parsed
}

func text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case json.Number:
		return v.String()
	case float64:
		return strconv.FormatFloat(v, 'g', -1, 64)
	case int64:
		return strconv.FormatInt(v, 10)
	}
	return ""
}

func whole(v any) int64 {
	n, _ := strconv.ParseInt(text(v), 10, 64)
	return n
}

func float(v any) float64 {
	n, _ := strconv.ParseFloat(text(v), 64)
	return n
}

// list takes one value as a list of it.
func list(v any) []any {
	if items, ok := v.([]any); ok || v == nil {
		return items
	}
	return []any{v}
}

// members returns the objects that some of parents have under a name.
func members(parents []object, name string) (found []object) {
	for _, parent := range parents {
		if member, ok := parent[name].(object); ok {
			found = append(found, member)
		}
	}
	return found
}
