package translate

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindSearch) }

func bindSearch(b *binder, s *syntax.Search) {
	from := b.source(s.Source)
	b.node, b.scope = from.node, from.scope
	var conditions []plan.Expr
	for _, term := range s.Terms {
		if b.err == nil {
			conditions = append(conditions, b.searchCondition(term, false))
		}
	}
	if s.Condition != nil {
		conditions = append(conditions, b.condition(s.Condition))
	}
	if len(conditions) > 0 {
		b.filter(plan.And(conditions...))
	}
}

// searchCondition is never null where that would show, which is under a NOT: there
// a document without the field matches.
func (b *binder) searchCondition(e syntax.Expr, underNot bool) plan.Expr {
	if call, ok := e.(*syntax.Call); ok {
		args := make([]plan.Expr, len(call.Args))
		for i, arg := range call.Args {
			args[i] = b.searchCondition(arg, underNot || call.Name == "not")
		}
		return plan.Predicate(call.Name, args...)
	}
	term := e.(*syntax.SearchTerm)
	if term.Field == nil {
		return b.matches(term, "a search term", nil, func([]string) dsl.Object { return queryString(searchText(term.Values[0])) })
	}
	field, known := b.scope.find(term.Field.Name)
	var condition plan.Expr
	switch {
	case term.Operator == "earliest" || term.Operator == "latest":
		operator, bound := b.timeBound(term)
		if !known {
			return plan.Constant(value.OfBool(false))
		}
		condition = b.compare(term, operator, field.column, bound)
	case !known:
		return plan.Constant(value.OfBool(false))
	case b.isSearchable(field, term):
		return b.matches(term, "a search term", []plan.Expr{field.column}, func(paths []string) dsl.Object { return fieldQuery(paths[0], term) })
	default:
		condition = b.searchComparison(field.column, term)
	}
	if underNot {
		return plan.Predicate("and", plan.Predicate("isnotnull", field.column), condition)
	}
	return condition
}

// isSearchable is false for what the cluster cannot answer: a field that is not
// indexed, and a timestamp in PPL's form, which its date formats rarely take.
func (b *binder) isSearchable(f field, term *syntax.SearchTerm) bool {
	if f.isGuess() {
		return false
	}
	if f.column.Of.IsTemporal() && !slices.ContainsFunc(term.Values, func(text string) bool {
		_, ok := value.ParseTemporal(text)
		return !ok || !strings.Contains(text, " ")
	}) {
		return false
	}
	anyPath := func(*schema.Table, []string) string { return "" }
	_, column := hitColumn{path: anyPath}.addTo(b.node, []plan.Expr{f.column})
	return column != nil
}

func (b *binder) searchComparison(field plan.Expr, term *syntax.SearchTerm) plan.Expr {
	isEquality := term.Operator == "=" || term.Operator == "!="
	var condition plan.Expr
	for _, text := range term.Values {
		var one plan.Expr
		switch literal := plan.Constant(value.OfString(text)); {
		case !isEquality:
			one = b.compare(term, term.Operator, field, literal)
		case strings.ContainsAny(text, "*?"):
			one = b.call(term, "like", field, plan.Constant(value.OfString(wildcardsToLike.Replace(text))))
		default:
			one = b.compare(term, "=", field, literal)
		}
		if condition != nil {
			one = plan.Predicate("or", condition, one)
		}
		condition = one
	}
	if term.Operator == "!=" {
		return plan.Predicate("not", condition)
	}
	return condition
}

var wildcardsToLike = strings.NewReplacer(`\\`, `\\`, `\*`, "*", `\?`, "?", "*", "%", "?", "_", "%", `\%`, "_", `\_`)

// timeBound reads seconds since the epoch, an absolute time or a relative one.
func (b *binder) timeBound(term *syntax.SearchTerm) (operator string, bound plan.Expr) {
	text := term.Values[0]
	if operator = ">="; term.Operator == "latest" {
		operator = "<="
	}
	if seconds, ok := value.ParseNumber(text); ok {
		instant := time.UnixMicro(int64(math.Round(seconds.Double() * 1e6)))
		return operator, plan.Constant(value.OfTimestamp(instant))
	}
	bound = b.call(term, function.RelativeTimeName, plan.Constant(value.OfString(text)))
	literal, folded := bound.(*plan.Literal)
	if isAbsolute := text != "" && unicode.IsDigit(rune(text[0])); folded && b.err == nil && isAbsolute && operator == "<=" && !strings.Contains(text, ".") {
		// An end written in whole seconds includes all of that second.
		return "<", plan.Constant(value.OfTimestamp(literal.Value.Time().Add(time.Second)))
	}
	return operator, bound
}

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
