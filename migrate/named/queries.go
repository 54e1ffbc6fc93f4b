package named

import (
	"regexp"
	"strings"

	"pplproxy/internal/sqltext"
)

// InSQL finds the tables of a SELECT or a DELETE. In any other statement, every word may be one.
func InSQL(query string) Indices {
	names := sqltext.NamesIn(query)
	if len(names.Tables) == 0 {
		return Indices{Mentioned: Words(query)}
	}
	found := Indices{Read: names.Tables}
	for _, other := range names.Others {
		found.Mentioned = append(found.Mentioned, Words(other)...)
	}
	return found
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
