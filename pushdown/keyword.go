package pushdown

import (
	"cmp"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// isSendable is false for text that JSON would change, or that is too long for the
// automaton of a range or a wildcard.
func isSendable(text string) bool {
	const longest = 500
	return len(text) <= longest && utf8.ValidString(text)
}

// dynamicLimit is the ignore_above of a dynamic mapping. A higher one may have been raised from it.
const dynamicLimit = 256

// isLonger counts as ignore_above does, in UTF-16 units.
func isLonger(text string, limit int) bool {
	return len(text) > limit && len(utf16.Encode([]rune(text))) > limit
}

func (x indexed) oneOfTexts(constants []value.Value) lookup {
	var terms []any
	mayBeIgnored := x.Inferred
	for _, v := range constants {
		if v.Kind() != value.String || !utf8.ValidString(v.Text()) {
			return unknown()
		}
		text := v.Text()
		// A query on _index would take an alias or a pattern too.
		if (x.Type == "_index" && !slices.Contains(x.table.Indices, text)) || (x.Type == "_id" && text == "") {
			continue
		}
		terms = append(terms, text)
		mayBeIgnored = mayBeIgnored || (x.IgnoreAbove > 0 && isLonger(text, min(x.IgnoreAbove, dynamicLimit)))
	}
	switch {
	case x.field.Meta:
		return exactly(dsl.Terms(x.Type, terms...))
	case x.Keyword == "":
		return x.withWordsOf(constants)
	case mayBeIgnored:
		return x.overKeyword(dsl.Terms(x.Keyword, terms...))
	}
	return x.unlessOlderThanKeyword(dsl.Terms(x.Keyword, terms...), constants)
}

// lateKeywords is the use of a keyword sub-field that documents may be older than.
var lateKeywords = NewFeature("lateKeywords", Rule)

// unlessOlderThanKeyword makes a lookup of a query for some short texts. A document that was written
// before the sub-field was added, or its ignore_above raised, has their words and not the keyword.
func (x indexed) unlessOlderThanKeyword(query dsl.Object, texts []value.Value) lookup {
	text := x.textOfKeyword()
	if text == "" || x.Origin != schema.InSource || x.planner.SourceBudget < 0 || query["match_none"] != nil {
		return exactly(query)
	}
	older := dsl.All(dsl.Exists(text), dsl.Not(dsl.Exists(x.Keyword)))
	if x.IsText() {
		older = dsl.All(older, x.withWordsOf(texts).possibly)
	}
	guard := Guard{Feature: lateKeywords.Of(x.Keyword), Query: dsl.All(x.inOwnIndices(), dsl.Nested(x.field.NestedIn, older))}
	if !x.planner.Allows(guard.Feature) {
		return lookup{surely: query, possibly: dsl.Any(query, older)}
	}
	if x.planner.Allows(Script) {
		among := make([]string, len(texts))
		for i, v := range texts {
			among[i] = v.Text()
		}
		guard.Confirm = holding(guard.Query, dsl.Object{"path": cmp.Or(x.Source, text), "among": among})
	}
	return lookup{surely: query, possibly: query, exact: true, guards: []Guard{guard}}
}

// withWordsOf narrows a text field's documents: equal text has the same words.
func (x indexed) withWordsOf(texts []value.Value) lookup {
	const mostTexts = 8
	if x.SearchAnalyzer || len(texts) > mostTexts || !x.planner.Allows(ExpensiveQueries) {
		return unknown()
	}
	var queries []dsl.Object
	for _, v := range texts {
		if !isSendable(v.Text()) {
			return unknown()
		}
		queries = append(queries, dsl.Object{"match": dsl.Object{x.field.Path: dsl.Object{
			"query": v.Text(), "operator": "and", "zero_terms_query": "all", "auto_generate_synonyms_phrase_query": false,
		}}})
	}
	return lookup{surely: dsl.MatchNone(), possibly: dsl.Any(queries...)}
}

// overKeyword makes a lookup of a query on x.Keyword that a value left out by
// ignore_above could pass too.
func (x indexed) overKeyword(query dsl.Object) lookup {
	guards, ok := x.keywordGuards()
	if ok {
		return lookup{surely: query, possibly: query, exact: true, guards: guards}
	}
	if query["exists"] != nil {
		return lookup{surely: query, possibly: dsl.MatchAll()}
	}
	// What is left is that no long item stands beside a short one.
	if x.IgnoreAbove > 0 {
		partial := &Gap{Indexed: x.Keyword, Longest: x.IgnoreAbove, Lacking: dsl.MatchNone(), Exact: true}
		guards, ok = x.gapGuards(wholeArrays.Of(x.Keyword), partial)
	}
	if (x.IgnoreAbove > 0 && !ok) || x.field.NestedIn != "" {
		return lookup{surely: query, possibly: dsl.MatchAll()}
	}
	lacking, _ := x.lackingKeyword()
	return lookup{surely: query, possibly: dsl.Any(query, lacking), guards: guards}
}

// wholeKeywords is the use of a keyword that leaves long values out.
var wholeKeywords = NewFeature("wholeKeywords", Rule)

// keywordGuards returns the guards under which x.Keyword holds every value.
func (x indexed) keywordGuards() ([]Guard, bool) {
	lacking, exact := x.lackingKeyword()
	if (x.IgnoreAbove == 0 && !exact && !x.IsText()) || (x.Origin == schema.InDocValues && !x.Normalized) {
		return x.lateGuards()
	}
	return x.gapGuards(wholeKeywords.Of(x.Keyword), &Gap{Indexed: x.Keyword, Longest: x.IgnoreAbove, Lacking: lacking, Exact: exact})
}

// lackingKeyword matches the documents whose value the keyword lacks. Without a text
// field to compare with it is not exact: it matches those with no value too.
func (x indexed) lackingKeyword() (query dsl.Object, exact bool) {
	text := x.textOfKeyword()
	if x.Late || text == "" {
		return dsl.Not(x.has(x.Keyword)), false
	}
	return dsl.Nested(x.field.NestedIn, dsl.All(dsl.Exists(text), dsl.Not(dsl.Exists(x.Keyword)))), true
}

// textOfKeyword returns the indexed text field of which x.Keyword is a sub-field, or "".
func (x indexed) textOfKeyword() string {
	if x.IsText() {
		return x.field.Path
	}
	parent := x.table.Field(x.Source)
	if parent == nil || len(parent.Mappings) > 1 || !parent.Mappings[0].IsText() || !parent.Mappings[0].Indexed {
		return ""
	}
	return parent.Path
}
