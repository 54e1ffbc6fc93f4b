// Package dsl builds the bodies of search requests. User text enters them only
// as JSON strings.
package dsl

// Object is a JSON object: a request body, a query or an aggregation.
type Object = map[string]any

// MatchAll matches every document.
func MatchAll() Object { return Object{"match_all": Object{}} }

// MatchNone matches no document.
func MatchNone() Object { return Object{"match_none": Object{}} }

// Exists matches documents with an indexed value in field.
func Exists(field string) Object { return Object{"exists": Object{"field": field}} }

// All matches documents that match every query, without scoring.
func All(queries ...Object) Object {
	switch len(queries) {
	case 0:
		return MatchAll()
	case 1:
		return queries[0]
	}
	return Object{"bool": Object{"filter": queries}}
}

// Any matches documents that match at least one query.
func Any(queries ...Object) Object {
	switch len(queries) {
	case 0:
		return MatchNone()
	case 1:
		return queries[0]
	}
	return Object{"bool": Object{"should": queries, "minimum_should_match": 1}}
}

// Not matches the documents that query does not.
func Not(query Object) Object { return Object{"bool": Object{"must_not": query}} }
