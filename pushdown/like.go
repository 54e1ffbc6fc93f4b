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
	var wildcard strings.Builder
	exact := true
	for _, r := range function.ParseLike(pattern.Text()) {
		switch r {
		case function.LikeAnyRun:
			wildcard.WriteByte('*')
		case function.LikeAnyOne:
			wildcard.WriteByte('?')
		case '*', '?', '\\':
			wildcard.WriteString(`\` + string(r))
		default:
			// Versions differ on whether they fold the case of letters beyond ASCII.
			exact = exact && (!ignoreCase || r < utf8.RuneSelf || unicode.SimpleFold(r) == r)
			wildcard.WriteRune(r)
		}
	}
	found := x.overKeyword(dsl.Object{"wildcard": dsl.Object{x.Keyword: dsl.Object{"value": wildcard.String(), "case_insensitive": ignoreCase}}})
	if !exact {
		found.surely, found.exact = dsl.MatchNone(), false
	}
	return found
}
