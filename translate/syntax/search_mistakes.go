package syntax

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"pplproxy/internal/diag"
)

// Almost any text can be read as search terms, and then finds no rows. This file refuses what was meant as something else.

const (
	orQuoteIt       = "; to search for it, put it in quotes"
	startWithSource = "start with source=INDEX, as in: source=logs | where status = 500 | stats count() by host"
	listFields      = "write: describe INDEX"
	readLookup      = "keep the table in an index, and write: source=INDEX, or | lookup INDEX KEY"
)

// otherGenerators start a query in Splunk, SQL or ES|QL.
var otherGenerators = map[string]string{
	"tstats": "write: source=INDEX | stats count() by FIELD", "mstats": "write: source=INDEX | stats avg(FIELD) by FIELD",
	"eventcount": "write: source=INDEX | stats count()", "inputlookup": readLookup, "inputcsv": readLookup,
	"metadata": listFields, "dbinspect": listFields, "walklex": listFields, "gentimes": "write: makeresults count=N",
	"metasearch": startWithSource, "datamodel": startWithSource, "pivot": startWithSource, "savedsearch": startWithSource,
	"loadjob": startWithSource, "mcatalog": startWithSource, "mpreview": startWithSource, "msearch": startWithSource,
	"select": startWithSource, "from": startWithSource,
}

// refuseOtherStart is for a pipeline that starts with neither a generator nor source=.
func (p *parser) refuseOtherStart(afterPipe bool) {
	word := p.peekWord()
	hint, known := otherGenerators[word]
	if !known {
		hint = startWithSource
	}
	if word != "" && !p.atOption() && word != "not" && (known || afterPipe) {
		p.fail(diag.At(p.nextSpan(), diag.Syntax, "a query cannot start with %s", p.describeNext()).
			Hint("%s; to search for the word, put search before it", hint))
	}
}

var (
	// placeholder is a variable of a dashboard or a shell.
	placeholder = regexp.MustCompile(`^(?:\$[\pL_][\w.]*\$$|\$\{|\{\{|\$__)`)
	// otherComparison follows a field in where or in SQL.
	otherComparison = regexp.MustCompile(
		`^(?i)(?:\s+(?:not\s+)?(?:i?like|rlike|regexp|contains|between|is|not\s+in|in)\b|:)`)
	otherClause = regexp.MustCompile(`^(?i)(?:(?:order|group)\s+by\b|(?:limit|take|tail)\s+\d+\s*(?:$|[|;\]]))`)
)

// refuseMistakenWord looks at a term that names no field, before it is read.
func (p *parser) refuseMistakenWord() {
	word := p.rest()[:lengthWhile(p.rest(), inSearchWord)]
	refuse := func(what, hint string) {
		p.fail(diag.At(Span{Start: p.pos, End: p.pos + max(len(word), 1)}, diag.Syntax, "%s", what).Hint("%s", hint+orQuoteIt))
	}
	switch {
	case p.at("```"):
		refuse("three backticks start no comment or block here", "write a comment as /* text */")
	case p.at("`"):
		refuse("a name in backticks is no search term, and there are no macros",
			"write out the macro's text, or compare the field: `name`=value")
	case word == "" || p.at(`\"`):
	case word[0] == '#' || strings.HasPrefix(word, "--"):
		refuse(word+" starts no comment here", "write a comment as /* text */, or after // to the end of the line")
	case !strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII || inWord(r) && r != '-' || r == '*' || r == '?' }):
		refuse(word+" is no operator of a search", "join terms with AND, OR and NOT, and write other conditions after | where")
	case len(word) > 1 && (word[0] == '-' || word[0] == '+') && unicode.IsLetter(rune(word[1])):
		refuse("a sign before a word has no meaning in a search", "write the word alone to require it, or NOT before it to exclude it")
	case strings.HasPrefix(p.rest()[len(word):], "("):
		refuse(word+"(...) is no search term", "call functions after | where")
	case p.atCommandWithoutPipe():
		refuse("the command "+word+" needs a | before it", "write: source=INDEX | "+commandFor(strings.ToLower(word))+" ...")
	}
}

func commandFor(word string) string {
	if ours, ok := otherLanguages[word]; ok {
		return ours
	}
	return word
}

// atCommandWithoutPipe tells `head 5` and `stats count()` from `parse error` and `HEAD`.
func (p *parser) atCommandWithoutPipe() bool {
	word := p.peekWord()
	parse, isCommand := commands[word]
	if len(word) != lengthWhile(p.rest(), inSearchWord) || !isCommand || slices.Contains(splunkOnlyCommands, word) {
		return otherClause.MatchString(p.rest())
	}
	trial := *p
	trial.advance(len(word))
	switch {
	case p.startsLine():
		return true
	case trial.atCommandEnd() && !p.at(word):
		return false
	case !trial.atCommandEnd() && slices.Contains([]string{"where", "stats", "eval"}, word):
		return true
	case p.pos < p.triedUntil:
		return false
	}
	trial = *p
	trial.runCommand(len(word), parse)
	if trial.err != nil {
		p.triedUntil = trial.err.Span.Start
		return false
	}
	p.triedUntil = trial.pos
	return trial.atCommandEnd()
}

// refuseMistakenValue looks at a value without quotes, before it is read.
func (p *parser) refuseMistakenValue(value string) {
	at, after := Span{Start: p.pos, End: p.pos + len(value)}, p.rest()[len(value):]
	switch {
	case placeholder.MatchString(value):
		p.fail(diag.At(at, diag.Syntax, "%s is a variable that was not filled in", value).Hint("write its value" + orQuoteIt))
	case value[0] == '~' && p.end == p.pos && p.src[p.pos-1] == '=' && len(value) == 1:
		p.fail(diag.At(at, diag.Syntax, "=~ is no operator of a search").Hint("write: | regex FIELD='PATTERN'"))
	case value[len(value)-1] == '\\' && endsLine(after) && after != "":
		p.fail(diag.At(at, diag.Syntax, `the \ after %s may continue the line or belong to the word`, value[:len(value)-1]).
			Hint("leave it out, since a query may have several lines" + orQuoteIt))
	}
}

// comparedName returns the name that comes next, if another language would read a comparison of it there.
func (p *parser) comparedName() string {
	name := p.rest()[:lengthWhile(p.rest(), func(r rune) bool { return inWord(r) || r == '.' })]
	if after := p.rest()[len(name):]; otherComparison.MatchString(after) && !strings.HasPrefix(after, "://") {
		return name
	}
	return ""
}

// refuseAfterSource refuses the rest of an index name that would need quotes.
func (p *parser) refuseAfterSource() {
	if p.pos == p.end && !p.atCommandEnd() && !p.at("(") && !p.atString() && p.src[p.pos-1] != ']' {
		p.fail(diag.At(p.nextSpan(), diag.Syntax, "expected a space after the index name, found %s", p.describeNext()).
			Hint("put a name with unusual characters in backticks"))
	}
}

// refuseTitle refuses words on the lines above source=, unless the keyword search leads them.
func (p *parser) refuseTitle(terms []Expr) {
	if len(terms) == 0 || !p.startsLine() || terms[0].Where().Start != p.commandStart {
		return
	}
	if term, ok := terms[0].(*SearchTerm); ok && term.Field == nil {
		p.fail(diag.At(term.Span, diag.Syntax, "the text above source= would be searched for").
			Hint("put // before a title, or search before search terms"))
	}
}
