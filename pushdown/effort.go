package pushdown

import (
	"fmt"
	"maps"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/painless"
)

// Work is what a data node does for one document, beyond looking in its index.
type Work uint8

// The kinds of work, the cheapest first.
const (
	IndexOnly Work = iota
	// OnDocValues is a script or a scan that reads doc values, and OnSource one that reads _source, or costs as much.
	OnDocValues
	OnSource
)

// Effort is the work of a read that grows with its documents.
type Effort struct {
	Search *Search
	Work   Work
	// Documents matches those that the work is done for. It holds no script.
	Documents dsl.Object
	// IsScripted is false where the documents are only sent to the proxy.
	IsScripted bool
	// MayShrink is set if the read may prove far smaller when it runs.
	MayShrink bool
}

// EffortOf returns that of a physical node. The index answers one that it does not know.
func EffortOf(physical fmt.Stringer) Effort {
	switch n := physical.(type) {
	case *Search:
		if n.Limited() {
			return n.effort(IndexOnly)
		} else if n.Columnar {
			return n.effort(OnDocValues)
		}
		return n.effort(OnSource)
	case *Aggregation:
		return n.Search.effort(IndexOnly, append(optionsOf(n.Keys), n.Metrics.Aggs)...)
	case *MergedGroups:
		return EffortOf(n.Fine)
	case *Deduplication:
		if n.Keys == nil {
			return n.Search.effort(OnSource)
		}
		return n.Search.effort(IndexOnly, optionsOf(n.Keys)...)
	case *Windowed:
		e := n.Search.effort(OnSource)
		e.MayShrink = !e.IsScripted && len(n.Search.Computed) == 0 // later filters may reach the index
		return e
	case *PatternMap:
		return n.Search.effort(OnSource)
	case *LabelledSearch:
		return n.Search.effort(OnSource)
	}
	return Effort{}
}

func optionsOf(keys []BucketKey) (options []dsl.Object) {
	for _, key := range keys {
		options = append(options, key.Options)
	}
	return options
}

// effort is that of a search with some work for each match, and the scripts in its query and in some aggregations.
func (s *Search) effort(forEachMatch Work, aggregations ...dsl.Object) Effort {
	query := dsl.All(s.Filters...)
	if s.HasFewMatches {
		return Effort{Search: s, Documents: dsl.WithoutScripts(query)}
	}
	if work, documents := scriptsIn(query); work != IndexOnly {
		return Effort{Search: s, Work: max(work, forEachMatch), Documents: documents, IsScripted: true}
	}
	if work, documents := scriptsIn(aggregations); work != IndexOnly {
		return Effort{Search: s, Work: work, Documents: dsl.All(query, documents), IsScripted: true}
	}
	return Effort{Search: s, Work: forEachMatch, Documents: query}
}

// scriptsIn returns the costliest work of the scripts in a part of a request, and a query for the documents that they run on.
func scriptsIn(part any) (Work, dsl.Object) {
	var members []any
	var required []dsl.Object
	switch part := part.(type) {
	case []any:
		members = part
	case []dsl.Object:
		for _, member := range part {
			members = append(members, member)
		}
	case dsl.Object:
		if work := workOf(part); work != IndexOnly {
			return work, dsl.MatchAll()
		}
		for _, name := range slices.Sorted(maps.Keys(part)) {
			members = append(members, part[name])
		}
		required = requiredBy(part)
	}
	most, visited := IndexOnly, []dsl.Object(nil)
	for _, member := range members {
		if work, documents := scriptsIn(member); work != IndexOnly {
			most = max(most, work)
			visited = append(visited, documents)
		}
	}
	return most, dsl.All(append(required, dsl.Any(visited...))...)
}

// workOf is IndexOnly unless an object has a script of its own.
func workOf(object dsl.Object) Work {
	script, _ := object["script"].(dsl.Object)
	switch source, isScript := script["source"].(string); {
	case !isScript:
		return IndexOnly
	case painless.IsCostly(source):
		return OnSource
	}
	return OnDocValues
}

// requiredBy lists the clauses without a script that a query asks a document to match.
func requiredBy(query dsl.Object) (required []dsl.Object) {
	clauses, _ := query["bool"].(dsl.Object)
	scored, _ := query["function_score"].(dsl.Object)
	for _, clause := range []any{clauses["filter"], clauses["must"], scored["query"]} {
		switch clause := clause.(type) {
		case dsl.Object:
			required = append(required, clause)
		case []dsl.Object:
			required = append(required, clause...)
		}
	}
	return slices.DeleteFunc(required, func(clause dsl.Object) bool {
		work, _ := scriptsIn(clause)
		return work != IndexOnly
	})
}
