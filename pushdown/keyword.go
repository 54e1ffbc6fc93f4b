package pushdown

import (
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

func (x indexed) oneOfTexts(constants []value.Value) lookup {
	var terms []any
	mayBeIgnored := false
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
		mayBeIgnored = mayBeIgnored || (x.IgnoreAbove > 0 && len(text) > x.IgnoreAbove && len(utf16.Encode([]rune(text))) > x.IgnoreAbove)
	}
	switch {
	case x.field.Meta:
		return exactly(dsl.Terms(x.Type, terms...))
	case x.Keyword == "":
		return x.withWordsOf(constants)
	case mayBeIgnored:
		return x.overKeyword(dsl.Terms(x.Keyword, terms...))
	}
	return exactly(dsl.Terms(x.Keyword, terms...))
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
	if !x.planner.Allows(WholeArrays.Of(x.Keyword)) {
		return lookup{surely: query, possibly: dsl.MatchAll()}
	}
	// What is left is that no long item stands beside a short one.
	lacking, _ := x.lackingKeyword()
	guards, _ = x.gapGuards(WholeArrays.Of(x.Keyword), &Gap{Indexed: x.Keyword, Longest: x.IgnoreAbove, Lacking: dsl.MatchNone(), Exact: true})
	return lookup{surely: query, possibly: dsl.Any(query, lacking), guards: guards}
}

// wholeKeywords is the use of a keyword that leaves long values out.
var wholeKeywords = NewFeature("wholeKeywords", Rule)

// keywordGuards returns the guards under which x.Keyword holds every value.
func (x indexed) keywordGuards() ([]Guard, bool) {
	if x.IgnoreAbove == 0 || (x.Origin == schema.InDocValues && !x.Normalized) {
		return x.lateGuards()
	}
	lacking, exact := x.lackingKeyword()
	return x.gapGuards(wholeKeywords.Of(x.Keyword), &Gap{Indexed: x.Keyword, Longest: x.IgnoreAbove, Lacking: lacking, Exact: exact})
}

// lackingKeyword matches the documents whose value ignore_above left out. Without
// a text field to compare with it is not exact: it matches those with no value too.
func (x indexed) lackingKeyword() (query dsl.Object, exact bool) {
	lacking, text := dsl.Not(dsl.Exists(x.Keyword)), x.field.Path
	if x.Late {
		return lacking, false
	}
	if !x.IsText() {
		parent := x.table.Field(x.Source)
		if parent == nil || len(parent.Mappings) > 1 || !parent.Mappings[0].IsText() || !parent.Mappings[0].Indexed {
			return lacking, false
		}
		text = parent.Path
	}
	return dsl.All(dsl.Exists(text), lacking), true
}
