package pushdown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// JSONPrefilter names the narrowing of an spath equality by the words of the JSON.
var JSONPrefilter = NewFeature("jsonPrefilter", Rule)

// jsonPrefilter narrows `path = 'text'`, for JSON in a text field, to the documents
// whose words allow it. It is a superset only under the standard analyser, which
// follows Unicode's word boundaries and then lowers the case.
func (p *Planner) jsonPrefilter(s *Search, condition plan.Expr) (match, bool) {
	const mostTexts = 16
	extraction, texts := textEquality(condition)
	if !isJSONExtraction(extraction) || len(texts) > mostTexts || !p.Allows(JSONPrefilter) {
		return match{}, false
	}
	f := s.Field(extraction.Args[0])
	if f == nil {
		return match{}, false
	}
	queries := []dsl.Object{escapesOf(f.Path, strings.Join(texts, ""))}
	for _, text := range texts {
		query, ok := wordsOf(f.Path, text, isMemberOfObject(extraction))
		if !ok {
			return match{}, false
		}
		queries = append(queries, query)
	}
	return p.byWords(s, f, func(analyser string) dsl.Object {
		if analyser != "standard" {
			return dsl.MatchAll()
		}
		return dsl.Any(queries...)
	})
}

func isJSONExtraction(call *plan.Call) bool {
	return call != nil && len(call.Args) == 2 && (call.Fn.Name == function.JSONExtractName || call.Fn.Name == function.JSONMemberName)
}

// textEquality returns the call that a condition holds equal to one of some texts.
func textEquality(condition plan.Expr) (extraction *plan.Call, texts []string) {
	args, ok := plan.AsCall(condition, "=")
	if !ok {
		args, _ = plan.AsCall(condition, "in")
	}
	for i, arg := range args {
		literal, _ := arg.(*plan.Literal)
		call, _ := arg.(*plan.Call)
		switch {
		case literal != nil && literal.Value.Kind() == value.String:
			texts = append(texts, literal.Value.Text())
		case call != nil && extraction == nil && (ok || i == 0):
			extraction = call
		default:
			return nil, nil
		}
	}
	return extraction, texts
}

// isMemberOfObject reports whether an extracted value surely follows a key and a colon.
func isMemberOfObject(extraction *plan.Call) bool {
	literal, ok := extraction.Args[1].(*plan.Literal)
	if !ok || literal.Value.Kind() != value.String {
		return false
	}
	if extraction.Fn.Name == function.JSONMemberName {
		return !strings.HasSuffix(literal.Value.Text(), "{}")
	}
	path, _ := jsondoc.ParsePath(literal.Value.Text())
	return len(path) > 0 && path[len(path)-1].Kind == jsondoc.Key
}

var (
	// plainText is printable ASCII that JSON need not escape, shorter than the longest token.
	plainText = regexp.MustCompile(`^[ !#-\[\]-~]{1,200}$`)
	hasWord   = regexp.MustCompile(`[0-9A-Za-z]`)
	// bareWord is a scalar that is printed as it is written, but for the sign of -0.
	bareWord = regexp.MustCompile(`^(?:-?\d+|true|false|null)$`)
)

// wordsOf matches the documents that write a value as text, without \u escapes.
func wordsOf(field, text string, inObject bool) (dsl.Object, bool) {
	switch {
	case !plainText.MatchString(text) || !hasWord.MatchString(text):
		return nil, false
	case bareWord.MatchString(text):
		// A word starts after a colon but not within [1,2], and what follows may lengthen it.
		return dsl.Object{"prefix": dsl.Object{field: strings.TrimPrefix(text, "-")}}, inObject
	case text[0] == '[' || text[0] == '{' || jsondoc.Valid(text) || strings.HasSuffix(text, "Infinity"):
		return nil, false // lists, objects and fractions have many spellings
	}
	// Only a string gives this text. Its quotes end words, as both halves of \/ do.
	return dsl.Object{"match": dsl.Object{field: dsl.Object{
		"query": text, "analyzer": "standard", "operator": "and", "zero_terms_query": "all",
	}}}, true
}

// escapesOf matches the documents that write any character of an ASCII text as
// \u00XX. A backslash ends a word, so one starts with the escape.
func escapesOf(field, text string) dsl.Object {
	var codes []string
	for _, c := range slices.Compact(slices.Sorted(slices.Values([]byte(text)))) {
		codes = append(codes, fmt.Sprintf("%02x", c))
	}
	return dsl.Object{"regexp": dsl.Object{field: "u00(" + strings.Join(codes, "|") + ").*"}}
}
