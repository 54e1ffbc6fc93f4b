// Package sqltext tells what can be told of SQL from its words alone. It is for statements
// that the proxy's own parser need not understand, such as those that go to the plugin.
package sqltext

import (
	"regexp"
	"strings"
)

const (
	comment = `/\*(?s:.*?)\*/|--\s[^\n]*|#[^\n]*`
	quoted  = "`[^`]*`" + `|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	// opening is what may stand before a statement's first word.
	opening = `(?i)^(?:[\s(]|` + comment + `)*`
)

var (
	plainToken = regexp.MustCompile(`^\s*(` + comment + `|` + quoted + `|[\pL\pN_@.]+|\S)`)
	// tableToken also takes the dashes, stars and braces of an index name.
	tableToken = regexp.MustCompile(`^\s*(` + comment + `|` + quoted + "|[^\\s,();`\"'/#]+|\\S)")

	firstWord = regexp.MustCompile(opening + `(\pL*)`)
	listing   = regexp.MustCompile(opening + `(?:show|describe)\s+tables\s+like\s+['"]?([^'"\s;]*)`)
	// start leaves to PPL what may be a search for one of these words, such as select=1.
	start = regexp.MustCompile(opening + `(?:explain\s[\s(]*)?(?:select(?:\s*$|\s+[^\s=!<>|]|[*('"` + "`" + `])|` +
		`with\s*$|with\s+(?:recursive\s+)?[^\s(]+\s*(?:\([^)]*\)\s*|\s)as\b|` +
		`(?:show|describe)\s+tables\s+like\b|show\s+tables\b|delete\s+from\b)`)
)

// IsSQL tells SQL from PPL, by how a query starts.
func IsSQL(query string) bool { return start.MatchString(query) }

func verbOf(statement string) string {
	return strings.ToLower(firstWord.FindStringSubmatch(statement)[1])
}

// Deletes reports whether a statement is a DELETE, which plugins before version 3 may run.
func Deletes(statement string) bool { return verbOf(statement) == "delete" }

// Lists reports whether a statement asks for tables or columns, and not for documents.
func Lists(statement string) bool {
	verb := verbOf(statement)
	return verb == "show" || verb == "describe" || verb == "desc"
}

// Listed returns the pattern of a SHOW TABLES or DESCRIBE TABLES, as AsPattern does.
func Listed(statement string) (pattern string, lists bool) {
	like := listing.FindStringSubmatch(statement)
	if like == nil {
		return "", false
	}
	return AsPattern(like[1]), true
}

// AsPattern widens a pattern of LIKE to what * can say.
func AsPattern(like string) string {
	return strings.NewReplacer(`\_`, "_", "%", "*", "_", "*").Replace(like)
}

// Names are the words in the FROM clauses of a SELECT or a DELETE.
type Names struct {
	Tables []string
	// Others are most often aliases.
	Others []string
}

// level is the state inside one pair of parentheses.
type level struct {
	isQuery, inFrom, inCondition, wantsTable bool
}

// NamesIn reads a statement's FROM clauses.
func NamesIn(statement string) (found Names) {
	levels := []level{{}}
	for left := statement; ; {
		current, tokens := &levels[len(levels)-1], plainToken
		if current.wantsTable {
			tokens = tableToken
		}
		next := tokens.FindStringSubmatch(left)
		if next == nil {
			return found
		}
		left = left[len(next[0]):]
		switch token := next[1]; {
		case strings.HasPrefix(token, "/*") || strings.HasPrefix(token, "--") || token[0] == '#':
		case token == "(":
			inner := level{inFrom: current.wantsTable, wantsTable: current.wantsTable}
			current.wantsTable = false
			levels = append(levels, inner)
		case token == ")" && len(levels) > 1:
			levels = levels[:len(levels)-1]
		default:
			current.take(token, &found)
		}
	}
}

func (l *level) take(token string, found *Names) {
	switch keyword := strings.ToLower(token); {
	case keyword == "select" || (keyword == "delete" && !l.wantsTable):
		*l = level{isQuery: true}
	case l.wantsTable && token == "?": // the plugin pastes a parameter there
		found.Tables = append(found.Tables, "*")
		l.wantsTable = false
	case l.wantsTable:
		found.Tables = append(found.Tables, strings.Split(strings.ReplaceAll(strings.Trim(token, "`\"'"), " ", ""), ",")...)
		l.wantsTable = false
	case (keyword == "from" && l.isQuery) || keyword == "join" || (keyword == "," && l.inFrom):
		*l = level{isQuery: l.isQuery, inFrom: true, wantsTable: true}
	case keyword == "where" || keyword == "group" || keyword == "order" || keyword == "having" || keyword == "limit":
		l.inFrom = false
	case keyword == "on":
		l.inCondition = true
	case l.inFrom && !l.inCondition:
		found.Others = append(found.Others, token)
	}
}

// Changed returns an expression for the indices that a statement may change, or "" for one that is known only to read.
func Changed(statement string) string {
	if verb := verbOf(statement); verb == "select" || verb == "with" || Lists(statement) {
		return ""
	}
	if tables := NamesIn(statement).Tables; len(tables) > 0 {
		return strings.Join(tables, ",")
	}
	return "*"
}
