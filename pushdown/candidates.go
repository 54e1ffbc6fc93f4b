package pushdown

import (
	"encoding/json"
	"math"

	"pplproxy/internal/dsl"
	"pplproxy/painless"
)

// RunsScripts reports whether a filter of the search is a script, which each request runs anew.
func (s *Search) RunsScripts() bool { return dsl.HasScript(s.Filters) }

// RunsScripts reports whether a filter, a key or a metric is a script.
func (a *Aggregation) RunsScripts() bool { return dsl.HasScript(a.requestParts()) }

func (a *Aggregation) requestParts() []any {
	parts := []any{a.Search.Filters, a.Metrics.Aggs}
	for _, key := range a.Keys {
		parts = append(parts, key.Options)
	}
	return parts
}

// isCostly reports whether a part of a request has a script that costs about as much as reading the row does.
func isCostly(part any) bool { return dsl.HasScriptThat(part, painless.IsCostly) }

// Candidates matches the documents that the index leaves to the search's scripts, or to the coordinator.
func (s *Search) Candidates() dsl.Object { return dsl.WithoutScripts(dsl.All(s.Filters...)) }

// CountCandidates counts them, without reading any.
func (p *Planner) CountCandidates(s *Search) (int64, bool) {
	return p.count(s, s.Candidates(), allMatches)
}

// allMatches is the highest count that a cluster takes.
const allMatches = math.MaxInt32

// counted is a number of documents, or just that there are so many or more.
type counted struct {
	documents int64
	isAll     bool
}

// count returns how many documents of a search's table match a query, up to a number. It asks once for each plan.
func (p *Planner) count(s *Search, query dsl.Object, upTo int64) (int64, bool) {
	key, err := json.Marshal([]any{s.Table.Identity(), s.Table.View, query})
	if err != nil {
		return 0, false
	}
	stored, _ := p.counts.Load(string(key))
	if known, ok := stored.(counted); ok && (known.isAll || known.documents >= upTo) {
		return min(known.documents, upTo), true
	}
	reply, err := p.Facts.Measure(p.ctx, s.Table, dsl.Object{"size": 0, "query": query, "track_total_hits": min(upTo, allMatches)})
	if err != nil {
		return 0, false
	}
	documents := reply.Get("hits.total.value").Int()
	p.counts.Store(string(key), counted{documents: documents, isAll: documents < upTo})
	return documents, true
}
