package capture

import (
	"fmt"
	"slices"
	"strings"

	"pplproxy/internal/sqltext"
	"pplproxy/translate/syntax"
)

var skippedStarts = []string{"#", "//", "--", "```"}

// parseQueries reads a query a line, but for the lines that continue one.
func parseQueries(text string) ([]Line, error) {
	var reads []Line
	query, firstIndent := "", 0
	for i, line := range strings.Split(text, "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.Trim(strings.TrimSpace(line), "\uFEFF\u200B")
		switch {
		case line == "":
			if !sqltext.IsSQL(query) && outline(query).IsUnfinished { // so that one broken query does not swallow the next
				query = ""
			}
		case slices.ContainsFunc(skippedStarts, func(start string) bool { return strings.HasPrefix(line, start) }):
		case query != "" && continues(query, line, indent > firstIndent):
			query += "\n" + line
			reads[len(reads)-1].Read = readOf(query)
		default:
			query = line
			firstIndent = indent
			reads = append(reads, Line{Number: i + 1, Read: readOf(line)})
		}
	}
	if at := slices.IndexFunc(reads, func(line Line) bool { return !line.IsHarmless() }); at >= 0 {
		return nil, fmt.Errorf("line %d: %w", reads[at].Number, errNotARead(reads[at].Read))
	}
	return reads, nil
}

func readOf(query string) Read {
	if sqltext.IsSQL(query) {
		return Read{SQL: query}
	}
	return Read{PPL: query}
}

func continues(query, line string, isIndented bool) bool {
	if sqltext.IsSQL(query) {
		return continuesSQL(query, line, isIndented)
	} else if outline(query).IsUnfinished {
		return true
	}
	alone, joined := outline(line), outline(query+"\n"+line)
	starts := alone.Starts || sqltext.IsSQL(line)
	return !starts && (isIndented || line[0] == '|' || (!alone.IsValid && (joined.IsValid || joined.IsUnfinished)))
}

func continuesSQL(query, line string, isIndented bool) bool {
	if strings.HasSuffix(query, ";") {
		return false
	}
	starts := sqltext.IsSQL(line) || outline(line).Starts
	joined := syntax.OutlineOfSQL(query + "\n" + line)
	return isIndented || !starts || joined.IsValid || joined.IsUnfinished
}

func outline(text string) syntax.Outline {
	return syntax.OutlineOf(text, syntax.Limits{Depth: 1000, Subsearches: 1000})
}
