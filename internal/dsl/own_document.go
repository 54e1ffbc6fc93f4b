package dsl

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// plainQueries hold no other query, run no script and look nothing up.
var plainQueries = strings.Fields(`match_all match_none term range exists prefix wildcard regexp fuzzy ids match match_phrase
	match_phrase_prefix match_bool_prefix multi_match query_string simple_query_string geo_distance geo_bounding_box geo_polygon`)

// innerQueries has, for each query that combines others, the keys that hold them.
var innerQueries = map[string][]string{
	"bool": {"must", "filter", "should", "must_not"}, "nested": {"query"}, "constant_score": {"filter"}, "dis_max": {"queries"},
}

// ReadsOnlyItsDocument reports whether a query is known to match a document by nothing but that document, the
// mapping and the clock. A terms lookup, a join, a script and a search for nearest neighbours are not.
func ReadsOnlyItsDocument(query gjson.Result) bool {
	for kind, body := range query.ForEach {
		if !readsOnlyItsDocument(kind.Str, body) {
			return false
		}
	}
	return query.IsObject()
}

func readsOnlyItsDocument(kind string, body gjson.Result) bool {
	switch kind {
	case "terms":
		return !hasMember(body, func(_ string, values gjson.Result) bool { return values.IsObject() })
	case "intervals":
		return !hasScript(body)
	}
	keys, combines := innerQueries[kind]
	if !combines {
		return slices.Contains(plainQueries, kind)
	}
	return !hasMember(body, func(key string, inner gjson.Result) bool {
		if !slices.Contains(keys, key) {
			return inner.Type == gjson.JSON
		}
		return slices.ContainsFunc(inner.Array(), func(query gjson.Result) bool { return !ReadsOnlyItsDocument(query) })
	})
}

func hasMember(v gjson.Result, test func(key string, member gjson.Result) bool) bool {
	for key, member := range v.ForEach {
		if test(key.Str, member) {
			return true
		}
	}
	return false
}

func hasScript(v gjson.Result) bool {
	return v.Type == gjson.JSON && hasMember(v, func(key string, member gjson.Result) bool { return key == "script" || hasScript(member) })
}
