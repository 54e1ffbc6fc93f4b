package pushdown

import (
	"cmp"
	"slices"
	"strings"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// A prefilter finds, by their words, at least the documents that pass a condition on a
// text field. A script or the coordinator then checks those.

// Prefilters are the features that make them.
var Prefilters = []Feature{JSONPrefilter, TextPrefilter}

// The translator comes after the index's exact look-ups, which take a junction apart, and before the script.
func init() { registerTranslator(translator{priority: 50, translate: (*Planner).prefilter}) }

// prefilter translates a condition that is no junction.
func (p *Planner) prefilter(s *Search, condition plan.Expr) (match, bool) {
	if !p.Allows(ExpensiveQueries) {
		return match{}, false
	}
	if m, ok := p.jsonPrefilter(s, condition); ok {
		return m, true
	}
	return p.textPrefilter(s, condition)
}

// byWords narrows a field's documents in the indices whose analyser is surely a built-in one.
// words returns the query for an analyser's name, which is match_all if there is none.
func (p *Planner) byWords(s *Search, f *schema.Field, words func(analyser string) dsl.Object) (match, bool) {
	if f == nil || f.NestedIn != "" {
		return match{}, false
	}
	narrows := false
	found := p.lookUp(s, f, func(x indexed) lookup {
		if !x.IsText() || x.Origin != schema.InSource || x.Inferred {
			return unknown()
		}
		name := cmp.Or(x.Analyzer, "default")
		builtIn, others := plan.Partition(f.IndicesOf(x.position), func(index string) bool { return s.Table.Index(index).HasBuiltIn(name) })
		if name == "default" {
			name = "standard"
		}
		query := words(name)
		if len(builtIn) == 0 || query["match_all"] != nil {
			return unknown()
		}
		if len(others) > 0 {
			query = dsl.Any(dsl.All(dsl.InIndices(builtIn), query), dsl.InIndices(others))
		}
		narrows = true
		return lookup{surely: dsl.MatchNone(), possibly: query}
	})
	return match{query: found.possibly, guards: found.guards}, narrows && found.possibly["match_all"] == nil
}

// fewCandidates returns the prefilter alone, in place of a costly exact match, if it leaves a few documents far apart.
// A script unpacks a whole block of _source to see one of them, which fetching it does not.
func (p *Planner) fewCandidates(s *Search, condition plan.Expr, exact match) (_ match, matches int64, areFew bool) {
	if p.Force == Script || (!dsl.HasScript(exact.query) && !scansLongKeywords(exact)) {
		return match{}, 0, false
	}
	words, ok := p.prefilterOfJunction(s, condition)
	if !ok {
		return match{}, 0, false
	}
	const leastDocuments, leastGap = 5000, 100
	matches, ok = p.count(s, dsl.All(s.Candidates(), words.query), mostFetchedCandidates)
	if !ok || matches >= mostFetchedCandidates {
		return match{}, 0, false
	}
	enough := max(matches*leastGap, leastDocuments)
	documents, _ := p.count(s, s.Candidates(), enough)
	return words, matches, documents >= enough
}

const mostFetchedCandidates = 5000

// scansLongKeywords is true for a wildcard that must read every value of a keyword, after a check that none was left out.
func scansLongKeywords(m match) bool {
	fields, _ := m.query["wildcard"].(dsl.Object)
	for _, options := range fields {
		if pattern, _ := options.(dsl.Object)["value"].(string); strings.HasPrefix(pattern, "*") {
			return slices.ContainsFunc(m.guards, func(g Guard) bool { return g.Gap != nil && g.Gap.Longest > 0 })
		}
	}
	return false
}

// prefilterOfJunction is prefilter for any condition. A filter has its ands split already.
func (p *Planner) prefilterOfJunction(s *Search, condition plan.Expr) (match, bool) {
	var either match
	var queries []dsl.Object
	for _, alternative := range operandsOf(condition, "or", nil) {
		m, ok := p.prefilter(s, alternative)
		if !ok {
			return match{}, false
		}
		queries = append(queries, m.query)
		either.guards = append(either.guards, m.guards...)
	}
	either.query = dsl.Any(queries...)
	return either, true
}
