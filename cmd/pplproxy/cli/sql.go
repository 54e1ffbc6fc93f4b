package cli

import (
	"regexp"
	"slices"
	"strings"

	"pplproxy/internal/function"
	"pplproxy/internal/sqltext"
	"pplproxy/translate/syntax"
)

const sqlRoute = "/_plugins/_sql"

// routeOf returns the endpoint of a query's language.
func routeOf(query string) string {
	if sqltext.IsSQL(query) {
		return sqlRoute
	}
	return pplRoute
}

// isUnfinishedSQL reports whether more must follow, as after FROM or inside parentheses.
func isUnfinishedSQL(query string) bool {
	return sqltext.IsSQL(query) && !strings.HasSuffix(query, ";") && syntax.OutlineOfSQL(query).IsUnfinished
}

var beforeTable = regexp.MustCompile(`(?i)\b(from|join)\s+$`)

// sqlCandidates takes its fields from the whole statement, since FROM comes after the columns.
func (c *completer) sqlCandidates(before, word, statement string) []string {
	if beforeTable.MatchString(before) {
		return c.indices()
	}
	found := sqltext.NamesIn(statement)
	qualifier := ""
	if alias, _, isDotted := strings.Cut(word, "."); isDotted && slices.Contains(slices.Concat(found.Others, found.Tables), alias) {
		qualifier = alias + "."
	}
	var names []string
	for _, table := range found.Tables {
		for _, field := range c.fieldsOf(table) {
			names = append(names, qualifier+field)
		}
	}
	if word == "" {
		return names
	}
	// Functions would bury the fields, so they come only where no field does.
	if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) }) {
		for _, name := range slices.Concat(function.Names(), slices.DeleteFunc(function.AggregateNames(), function.IsInternal)) {
			names = append(names, name+"(")
		}
	}
	inCaseOfWord := strings.ToUpper
	if word == strings.ToLower(word) {
		inCaseOfWord = strings.ToLower
	}
	for _, keyword := range syntax.SQLKeywords() {
		names = append(names, inCaseOfWord(keyword)+" ")
	}
	return names
}
