package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"pplproxy/internal/function"
	"pplproxy/internal/sqltext"
	"pplproxy/translate/syntax"
)

const lookUpTimeout = 2 * time.Second

// completer offers commands, indices, fields and functions.
type completer struct {
	ctx    context.Context
	client *Client
	// earlier holds the query's lines before the one being typed.
	earlier string
	// known holds the look-ups of the query being typed, by statement.
	known map[string][]string
}

func (c *completer) forget() { c.earlier, c.known = "", map[string][]string{} }

var (
	lastWord    = regexp.MustCompile(`[\pL\pN_@.*-]*$`)
	beforeIndex = regexp.MustCompile(`(?i)(\b(source|index)\s*=|^\s*describe\s|\|\s*lookup\s)\s*([^\s|,]+\s*,\s*)*$`)
	sourceNames = regexp.MustCompile(`(?i)\b(?:source|index)\s*=\s*([^\s|\]]+)`)
	plainName   = regexp.MustCompile(`^[\pL\pN_@.-]+$`)
)

// complete is a liner.WordCompleter.
func (c *completer) complete(line string, cursor int) (head string, matches []string, tail string) {
	head, tail = string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	word := lastWord.FindString(head)
	head = strings.TrimSuffix(head, word)
	var candidates []string
	if statement := c.earlier + line; sqltext.IsSQL(statement) && strings.TrimSpace(c.earlier+head) != "" {
		candidates = c.sqlCandidates(c.earlier+head, word, statement)
	} else {
		candidates = c.candidates(c.earlier+head, word)
	}
	for _, candidate := range candidates {
		if strings.HasPrefix(strings.ToLower(strings.Trim(candidate, "`")), strings.ToLower(word)) {
			matches = append(matches, candidate)
		}
	}
	slices.Sort(matches)
	return head, slices.Compact(matches), tail
}

func (c *completer) candidates(before, word string) []string {
	var names []string
	switch trimmed := strings.TrimSpace(before); {
	case beforeIndex.MatchString(before):
		return c.indices()
	case trimmed == "" || strings.HasSuffix(trimmed, "[") || strings.EqualFold(trimmed, "explain"):
		return []string{"source=", "search ", "describe ", "explain ", "show datasources", "SELECT "}
	case strings.HasSuffix(trimmed, "|") || strings.EqualFold(trimmed, "help"):
		for _, keyword := range syntax.Keywords() {
			names = append(names, keyword+" ")
		}
		return names
	}
	for _, source := range sourceNames.FindAllStringSubmatch(before, -1) {
		names = append(names, c.fieldsOf(source[1])...)
	}
	// Functions would bury the fields, so they come only where no field does.
	if word != "" && !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) }) {
		for _, name := range function.Names() {
			names = append(names, name+"(")
		}
	}
	return names
}

func (c *completer) indices() []string {
	const tableName = 2
	return c.lookUp(sqlRoute, "SHOW tables LIKE '%'", tableName)
}

// fieldsOf returns the fields of a source as a query must write them.
func (c *completer) fieldsOf(source string) (names []string) {
	for _, field := range c.lookUp(pplRoute, "describe "+source+" | fields COLUMN_NAME", 0) {
		if !plainName.MatchString(field) {
			field = "`" + field + "`"
		}
		names = append(names, printable(field))
	}
	return names
}

func (c *completer) lookUp(route, statement string, column int) []string {
	if _, ok := c.known[statement]; !ok {
		ctx, cancel := context.WithTimeout(c.ctx, lookUpTimeout)
		defer cancel()
		c.known[statement] = c.client.column(ctx, route, statement, column)
	}
	return c.known[statement]
}
