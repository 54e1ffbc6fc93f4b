package pushdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

func init() {
	tests["like"] = func(x indexed, constants []value.Value) lookup { return x.like(constants[0], false) }
	tests["ilike"] = func(x indexed, constants []value.Value) lookup { return x.like(constants[0], true) }
}

func (x indexed) like(pattern value.Value, ignoreCase bool) lookup {
	if x.Keyword == "" || pattern.Kind() != value.String || !isSendable(pattern.Text()) || !x.planner.Allows(ExpensiveQueries) {
		return unknown()
	}
	if pattern.Text() == "" { // as a wildcard it would match nothing
		return x.oneOfTexts([]value.Value{pattern})
	}
	if ignoreCase && function.HasCaseBeyondASCII(pattern.Text()) {
		return x.likeInAnyCase(pattern.Text())
	}
	var wildcard strings.Builder
	for _, r := range function.ParseLike(pattern.Text()) {
		switch r {
		case function.LikeAnyRun:
			wildcard.WriteByte('*')
		case function.LikeAnyOne:
			wildcard.WriteByte('?')
		case '*', '?', '\\':
			wildcard.WriteString(`\` + string(r))
		default:
			wildcard.WriteRune(r)
		}
	}
	return x.overKeyword(dsl.Object{"wildcard": dsl.Object{x.Keyword: dsl.Object{"value": wildcard.String(), "case_insensitive": ignoreCase}}})
}

// likeInAnyCase spells out each letter's cases, since versions differ on those beyond ASCII.
func (x indexed) likeInAnyCase(pattern string) lookup {
	var expression strings.Builder
	for _, r := range function.ParseLike(pattern) {
		switch {
		case r == function.LikeAnyRun:
			expression.WriteString(".*")
		case r == function.LikeAnyOne:
			expression.WriteString(".")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf:
			expression.WriteString("[" + string(function.CaseVariants(r)) + "]")
		default:
			expression.WriteString(`\` + string(r))
		}
	}
	const longest = 1000 // index.max_regex_length
	if expression.Len() > longest {
		return unknown()
	}
	return x.overKeyword(dsl.Object{"regexp": dsl.Object{x.Keyword: dsl.Object{"value": expression.String(), "flags": "NONE"}}})
}
