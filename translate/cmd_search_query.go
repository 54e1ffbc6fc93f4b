package translate

import (
	"strings"
	"unicode"

	"pplproxy/internal/dsl"
	"pplproxy/translate/syntax"
)

func queryString(text string) dsl.Object {
	return dsl.Object{"query_string": dsl.Object{"query": text}}
}

// fieldQuery leaves it to the cluster to read the value as the field's type.
func fieldQuery(path string, term *syntax.SearchTerm) dsl.Object {
	field := escapeSyntax(path, luceneSyntax+` \*?`) + ":"
	bound := `"` + escapeSyntax(term.Values[0], `"\`) + `"`
	switch term.Operator {
	case ">":
		return queryString(field + "{" + bound + " TO *]")
	case ">=":
		return queryString(field + "[" + bound + " TO *]")
	case "<":
		return queryString(field + "[* TO " + bound + "}")
	case "<=":
		return queryString(field + "[* TO " + bound + "]")
	}
	texts := make([]string, len(term.Values))
	for i, text := range term.Values {
		texts[i] = searchText(text)
	}
	equal := queryString(field + "(" + strings.Join(texts, " OR ") + ")")
	if term.Operator == "!=" {
		return dsl.All(dsl.Exists(path), dsl.Not(equal))
	}
	return equal
}

// luceneSyntax lacks the wildcards and the backslash, which keep their meaning.
const luceneSyntax = `+-&|!(){}[]^"~:/`

// searchText writes a value in the cluster's query language: as a phrase if it
// could not be one term.
func searchText(text string) string {
	if backslashes := len(text) - len(strings.TrimRight(text, `\`)); backslashes%2 == 1 {
		text += `\`
	}
	escaped := escapeSyntax(text, luceneSyntax)
	if text == "" || strings.ContainsFunc(text, unicode.IsSpace) || text == "AND" || text == "OR" || text == "NOT" ||
		text[0] == '<' || text[0] == '>' {
		return `"` + escaped + `"`
	}
	return escaped
}

// escapeSyntax leaves alone what the user has escaped, unless special has the backslash.
func escapeSyntax(text, special string) string {
	var escaped strings.Builder
	afterBackslash := false
	for _, r := range text {
		isSpecial := !afterBackslash && strings.ContainsRune(special, r)
		if isSpecial {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
		afterBackslash = r == '\\' && !isSpecial && !afterBackslash
	}
	return escaped.String()
}
