package dsl

import (
	"slices"
)

// HasScript reports whether a part of a request runs a script.
func HasScript(part any) bool { return HasScriptThat(part, func(string) bool { return true }) }

// HasScriptThat is HasScript for the scripts whose text passes a test.
func HasScriptThat(part any, test func(source string) bool) bool {
	switch part := part.(type) {
	case Object:
		script, _ := part["script"].(Object)
		if source, ok := script["source"].(string); ok && test(source) {
			return true
		}
		for _, member := range part {
			if HasScriptThat(member, test) {
				return true
			}
		}
	case []Object:
		return slices.ContainsFunc(part, func(item Object) bool { return HasScriptThat(item, test) })
	case []any:
		return slices.ContainsFunc(part, func(item any) bool { return HasScriptThat(item, test) })
	}
	return false
}

// WithoutScripts returns a query that runs no script, and matches at least what query does.
func WithoutScripts(query Object) Object {
	if !HasScript(query) {
		return query
	}
	clauses, _ := query["bool"].(Object)
	if all, ok := clauses["filter"].([]Object); ok {
		return All(mapped(all, WithoutScripts)...)
	}
	if some, ok := clauses["should"].([]Object); ok && clauses["minimum_should_match"] == 1 {
		some = mapped(some, WithoutScripts)
		if len(without("match_all", some)) == len(some) {
			return Any(some...)
		}
	}
	return MatchAll()
}

func mapped(queries []Object, change func(Object) Object) []Object {
	changed := make([]Object, len(queries))
	for i, query := range queries {
		changed[i] = change(query)
	}
	return changed
}

// unpaged marks a query. It is sent as any other object is.
type unpaged Object

// Unpaged marks a clause that only saves work, and costs too much to send with each of many pages.
func Unpaged(query Object) Object { return Object{"constant_score": unpaged{"filter": query}} }

// ForPages returns a query without its Unpaged clauses.
func ForPages(query Object) Object {
	if _, marked := query["constant_score"].(unpaged); marked {
		return MatchAll()
	}
	clauses, ok := query["bool"].(Object)
	if !ok {
		return query
	}
	changed := Object{}
	for kind, part := range clauses {
		switch part := part.(type) {
		case Object:
			changed[kind] = ForPages(part)
		case []Object:
			changed[kind] = mapped(part, ForPages)
		default:
			changed[kind] = part
		}
	}
	return Object{"bool": changed}
}
