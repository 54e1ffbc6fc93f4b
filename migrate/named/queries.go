package named

import (
	"regexp"
	"strings"
)

const (
	sqlComment = `/\*(?s:.*?)\*/|--\s[^\n]*|#[^\n]*`
	sqlQuoted  = "`[^`]*`" + `|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
)

var (
	sqlToken = regexp.MustCompile(`^\s*(` + sqlComment + `|` + sqlQuoted + `|[\pL\pN_@.]+|\S)`)
	// sqlSourceToken also takes the dashes, stars and braces of an index name.
	sqlSourceToken = regexp.MustCompile(`^\s*(` + sqlComment + `|` + sqlQuoted + "|[^\\s,();`\"'/#]+|\\S)")
	sqlListing     = regexp.MustCompile(`(?i)^\s*(?:show|describe)\s+tables\s+like\s+['"]?([^'"\s;]*)`)
)

// sqlLevel is the state inside one pair of parentheses.
type sqlLevel struct {
	isQuery, inFrom, inCondition, wantsTable bool
}

// InSQL finds the tables of a SELECT or a DELETE. In any other statement, every word may be one.
func InSQL(query string) (found Indices) {
	levels := []sqlLevel{{}}
	for left := query; ; {
		level, tokens := &levels[len(levels)-1], sqlToken
		if level.wantsTable {
			tokens = sqlSourceToken
		}
		next := tokens.FindStringSubmatch(left)
		if next == nil {
			break
		}
		left = left[len(next[0]):]
		switch token := next[1]; {
		case strings.HasPrefix(token, "/*") || strings.HasPrefix(token, "--") || token[0] == '#':
		case token == "(":
			inner := sqlLevel{inFrom: level.wantsTable, wantsTable: level.wantsTable}
			level.wantsTable = false
			levels = append(levels, inner)
		case token == ")" && len(levels) > 1:
			levels = levels[:len(levels)-1]
		default:
			level.take(token, &found)
		}
	}
	if len(found.Read) == 0 {
		found.Mentioned = Words(query)
	}
	return found
}

func (l *sqlLevel) take(token string, found *Indices) {
	switch keyword := strings.ToLower(token); {
	case keyword == "select" || (keyword == "delete" && !l.wantsTable):
		*l = sqlLevel{isQuery: true}
	case l.wantsTable:
		found.Read = append(found.Read, strings.Split(strings.ReplaceAll(strings.Trim(token, "`\"'"), " ", ""), ",")...)
		l.wantsTable = false
	case (keyword == "from" && l.isQuery) || keyword == "join" || (keyword == "," && l.inFrom):
		*l = sqlLevel{isQuery: l.isQuery, inFrom: true, wantsTable: true}
	case keyword == "where" || keyword == "group" || keyword == "order" || keyword == "having" || keyword == "limit":
		l.inFrom = false
	case keyword == "on":
		l.inCondition = true
	case l.inFrom && !l.inCondition:
		found.Mentioned = append(found.Mentioned, Words(token)...)
	}
}

// ListedBySQL returns the pattern of a SHOW TABLES or DESCRIBE TABLES, widened to what * can say.
func ListedBySQL(query string) (pattern string, lists bool) {
	like := sqlListing.FindStringSubmatch(query)
	if like == nil {
		return "", false
	}
	return strings.NewReplacer(`\_`, "_", "%", "*", "_", "*").Replace(like[1]), true
}

var (
	pplSources = regexp.MustCompile(`(?i)\b(?:(?:source|index)\s*=|describe\s)\s*([^\s|\[\],]+(?:\s*,\s*[^\s|\[\],]+)*)`)
	pplJoin    = regexp.MustCompile(`(?i)\b(?:join|lookup|graphlookup)\b`)
)

// InPPL is for a query that the proxy cannot parse. It reports too whether Read has all of its sources for certain.
func InPPL(query string) (found Indices, isComplete bool) {
	for _, list := range pplSources.FindAllStringSubmatch(query, -1) {
		for source := range strings.SplitSeq(list[1], ",") {
			found.Read = append(found.Read, strings.Trim(source, " \t\r\n`\"'"))
		}
	}
	found.Mentioned = Words(query)
	return found, !pplJoin.MatchString(query)
}
