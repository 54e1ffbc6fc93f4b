// Package dsl builds the bodies of search requests. User text enters them only
// as JSON strings.
package dsl

import (
	"maps"
	"slices"
)

// Object is a JSON object: a request body, a query or an aggregation.
type Object = map[string]any

// MatchAll matches every document.
func MatchAll() Object { return Object{"match_all": Object{}} }

// MatchNone matches no document.
func MatchNone() Object { return Object{"match_none": Object{}} }

// Exists matches documents with an indexed value in field.
func Exists(field string) Object { return Object{"exists": Object{"field": field}} }

// Terms matches documents in which field has one of the values.
func Terms(field string, values ...any) Object {
	const mostTerms = 65536 // the default of index.max_terms_count
	if len(values) == 1 {
		return Object{"term": Object{field: values[0]}}
	}
	var queries []Object
	for chunk := range slices.Chunk(values, mostTerms) {
		queries = append(queries, Object{"terms": Object{field: chunk}})
	}
	return Any(queries...)
}

// Range matches documents in which field has a value within bounds, such as {"gte": 1}.
func Range(field string, bounds Object) Object { return Object{"range": Object{field: bounds}} }

// InIndices matches the documents of some indices.
func InIndices(indices []string) Object { return Object{"terms": Object{"_index": indices}} }

// Nested matches documents in which an object of a nested field matches query.
// Without a path it is query itself.
func Nested(path string, query Object) Object {
	if path == "" || query["match_none"] != nil {
		return query
	}
	return Object{"nested": Object{"path": path, "query": query, "ignore_unmapped": true}}
}

// Clauses estimates how much of the cluster's clause limit a query uses.
func Clauses(query any) int {
	count := 0
	switch query := query.(type) {
	case []Object:
		for _, part := range query {
			count += Clauses(part)
		}
	case Object:
		parts, ok := query["bool"].(Object)
		if !ok {
			return 1
		}
		for _, part := range parts {
			count += Clauses(part)
		}
	}
	return count
}

// without drops the queries of one kind, which change nothing where they stand.
func without(kind string, queries []Object) []Object {
	return slices.DeleteFunc(slices.Clone(queries), func(query Object) bool { return query[kind] != nil })
}

// All matches documents that match every query, without scoring.
func All(queries ...Object) Object {
	switch queries = without("match_all", queries); len(queries) {
	case 0:
		return MatchAll()
	case 1:
		return queries[0]
	}
	return Object{"bool": Object{"filter": queries}}
}

// Any matches documents that match at least one query.
func Any(queries ...Object) Object {
	switch queries = without("match_none", queries); len(queries) {
	case 0:
		return MatchNone()
	case 1:
		return queries[0]
	}
	return Object{"bool": Object{"should": queries, "minimum_should_match": 1}}
}

// Not matches the documents that query does not.
func Not(query Object) Object {
	switch {
	case query["match_none"] != nil:
		return MatchAll()
	case query["match_all"] != nil:
		return MatchNone()
	}
	return Object{"bool": Object{"must_not": query}}
}

// Overlap joins two ranges of one field, if both are ranges, so that one value must be in both.
func Overlap(a, b Object) (Object, bool) {
	first, _ := a["range"].(Object)
	second, _ := b["range"].(Object)
	for field, bounds := range first {
		if more, ok := second[field].(Object); ok {
			both := maps.Clone(more)
			maps.Copy(both, bounds.(Object))
			return Range(field, both), true
		}
	}
	return nil, false
}
