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
	lacking, _ := x.lackingKeyword()
	return lookup{surely: query, possibly: dsl.Any(query, lacking)}
}

// wholeKeywords is the use of a keyword that leaves long values out.
var wholeKeywords = NewFeature("wholeKeywords", Rule)

// keywordGuards returns the guards under which x.Keyword holds every value.
func (x indexed) keywordGuards() ([]Guard, bool) {
	if x.IgnoreAbove == 0 || (x.Origin == schema.InDocValues && !x.Normalized) {
		return nil, true
	}
	feature := wholeKeywords.Of(x.Keyword)
	lacking, exact := x.lackingKeyword()
	if !x.planner.Allows(feature) || (!exact && (x.field.NestedIn != "" || !x.planner.Allows(Script))) {
		return nil, false
	}
	if !exact {
		lacking = dsl.Object{"function_score": dsl.Object{
			"query": lacking, "boost_mode": "replace", "min_score": 1,
			"script_score": dsl.Object{"script": dsl.Object{
				"source": hasValueScript, "params": dsl.Object{"path": cmp.Or(x.Source, x.field.Path)},
			}},
		}}
	}
	lacking = dsl.Nested(x.field.NestedIn, lacking)
	if len(x.field.Mappings) > 1 {
		lacking = dsl.All(dsl.InIndices(x.field.IndicesOf(slices.Index(x.field.Mappings, x.Mapping))), lacking)
	}
	return []Guard{{Feature: feature, Query: lacking}}, true
}

// lackingKeyword matches the documents whose value ignore_above left out. Without
// a text field to compare with it is not exact: it matches those with no value too.
func (x indexed) lackingKeyword() (query dsl.Object, exact bool) {
	lacking, text := dsl.Not(dsl.Exists(x.Keyword)), x.field.Path
	if !x.IsText() {
		parent := x.table.Field(x.Source)
		if parent == nil || len(parent.Mappings) > 1 || !parent.Mappings[0].IsText() || !parent.Mappings[0].Indexed {
			return lacking, false
		}
		text = parent.Path
	}
	return dsl.All(dsl.Exists(text), lacking), true
}

// hasValueScript scores 1 if _source has a value at params.path, however it is written.
const hasValueScript = `boolean has(def v, String path) {
  if (v instanceof List) { for (def item : v) { if (has(item, path)) return true; } return false; }
  if (path.isEmpty()) return v != null;
  if (!(v instanceof Map)) return false;
  for (def member : v.entrySet()) {
    String key = member.getKey();
    if (path == key && has(member.getValue(), '')) return true;
    if (path.startsWith(key + '.') && has(member.getValue(), path.substring(key.length() + 1))) return true;
  }
  return false;
}
return has(params._source, params.path) ? 1 : 0;`
