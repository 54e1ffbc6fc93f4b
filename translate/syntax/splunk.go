package syntax

import (
	"slices"

	"pplproxy/internal/diag"
)

// splunkOnlyCommands are commands here, but the plugin has none of them after a pipe. Without a pipe they stay words to search for.
var splunkOnlyCommands = []string{"search", "tail", "bucket"}

// splunkCommands says what to write for the commands that PPL lacks.
var splunkCommands = map[string]string{
	"transaction": "write: stats min(@timestamp) as started, max(@timestamp) as ended, count() as eventcount, list(FIELD) by KEY",
	"accum":       "write: streamstats sum(FIELD) as NAME",
	"delta":       "write: streamstats lag(FIELD) as before | eval NAME = FIELD - before",
	"autoregress": "write: streamstats lag(FIELD) as NAME",
	"makemv":      "write: eval FIELD = split(FIELD, ',')",
	"uniq":        "write: dedup FIELD consecutive=true",
	"return":      subsearchAsCondition,
	"format":      subsearchAsCondition,
}

const subsearchAsCondition = "write: | where FIELD in [source=INDEX | where ... | fields FIELD]"

// refuseSubsearchAsTerms refuses a subsearch whose rows Splunk would turn into search terms.
func (p *parser) refuseSubsearchAsTerms() {
	if p.at("[") {
		p.fail(diag.At(p.nextSpan(), diag.Syntax, "a subsearch gives no search terms").Hint(subsearchAsCondition))
	}
}

// hasSubsearchAsTerm finds a subsearch that stands by itself between AND, OR and NOT.
func hasSubsearchAsTerm(e Expr) bool {
	switch e := e.(type) {
	case *Subquery:
		return !e.Exists && len(e.In) == 0
	case *Call:
		return slices.Contains([]string{"and", "or", "not"}, e.Name) && slices.ContainsFunc(e.Args, hasSubsearchAsTerm)
	}
	return false
}
