package syntax

import (
	"regexp"
	"strings"
)

func init() {
	registerGenerator("search", parseSearch)
	register("search", parsePipedSearch)
}

// Search is `[search] [terms] source=... [terms]`.
type Search struct {
	Span
	Source *Source
	// Terms must all hold. Each is a *SearchTerm, or a *Call of and, or or not.
	Terms []Expr
	// Condition stands for the terms after the source if they hold a subquery.
	Condition Expr
}

// PipedSearch is `| search terms`, which filters the rows so far. Its fields are those of Search.
type PipedSearch struct {
	Span
	Terms     []Expr
	Condition Expr
}

// SearchTerm is text to look for, or a comparison of a field.
type SearchTerm struct {
	Span
	Field *FieldRef // nil for the default fields
	// Operator is =, !=, <, <=, >, >=, earliest or latest. `in` is = with several values.
	Operator string
	Values   []string
	// Compared is the name in a term without a field, such as status:500, that may be meant as a field.
	Compared string
}

func parseSearch(p *parser) Command {
	s, start := &Search{}, *p
	for !p.atSource() {
		if p.atCommandEnd() {
			if p.err == nil {
				*p = start
				p.expected("source=")
			}
			return s
		}
		s.Terms = append(s.Terms, p.searchConjunct(len(s.Terms) > 0))
	}
	p.refuseTitle(s.Terms)
	p.acceptOption(p.peekWord())
	s.Source = p.source()
	p.refuseAfterSource()
	s.Condition = p.conditionWithSubquery()
	for afterTerm := false; !p.atCommandEnd(); afterTerm = true {
		s.Terms = append(s.Terms, p.searchConjunct(afterTerm))
	}
	s.Span = p.commandSpan()
	return s
}

func parsePipedSearch(p *parser) Command {
	s := &PipedSearch{Condition: p.conditionWithSubquery()}
	for s.Condition == nil && (len(s.Terms) == 0 || !p.atCommandEnd()) {
		s.Terms = append(s.Terms, p.searchConjunct(len(s.Terms) > 0))
	}
	s.Span = p.commandSpan()
	return s
}

func (p *parser) atSource() bool {
	word := p.peekWord()
	return (word == "source" || word == "index") && p.atOption()
}

// searchConjunct reads what stands between two ANDs, written or not. Here OR binds
// tighter than AND.
func (p *parser) searchConjunct(afterTerm bool) Expr {
	if afterTerm {
		p.acceptSearchWord("and")
	}
	start := p.pos
	e := p.searchOperand()
	for p.acceptSearchWord("or") {
		e = p.call(start, "or", e, p.searchOperand())
	}
	return e
}

func (p *parser) searchOperand() Expr {
	if !p.descend() {
		return &SearchTerm{}
	}
	defer p.ascend()
	p.refuseSubsearchAsTerms()
	start := p.pos
	if p.acceptSearchWord("not") {
		return p.call(start, "not", p.searchOperand())
	}
	if !p.accept("(") {
		return p.searchTerm()
	}
	e := p.searchConjunct(false)
	for !p.at(")") && !p.atCommandEnd() {
		e = p.call(start, "and", e, p.searchConjunct(true))
	}
	p.expect(")")
	return e
}

func inSearchWord(r rune) bool {
	return !isBlank(r) && !strings.ContainsRune("()[]|,;=<>!\"'`\x1b"+curlyQuotes, r)
}

// acceptSearchWord tells `or` from `or*`.
func (p *parser) acceptSearchWord(keyword string) bool {
	return lengthWhile(p.rest(), inSearchWord) == len(keyword) && p.acceptWord(keyword)
}

func (p *parser) searchTerm() *SearchTerm {
	start, word, term := p.pos, p.peekWord(), &SearchTerm{Operator: "="}
	isList := false
	switch {
	case (word == "earliest" || word == "latest") && p.acceptOption(word):
		term.Operator, term.Field = word, &FieldRef{Span: p.spanFrom(start), Name: "@timestamp"}
	case !p.atName():
	case !p.try(func() bool {
		term.Field = p.field()
		if isList = p.acceptWord("in"); isList {
			return p.accept("(")
		}
		name, length, power := p.peekOperator()
		if power != powerCompare || p.peekWord() != "" {
			return false
		}
		term.Operator = name
		p.advance(length)
		return true
	}):
		term.Field, isList = nil, false
	}
	if term.Field == nil {
		term.Compared = p.comparedName()
		p.refuseMistakenWord()
	}
	if isList {
		term.Values = commaSeparated(p, p.searchValue)
		p.expect(")")
	} else {
		term.Values = []string{p.searchValue()}
	}
	if term.Operator == word && strings.EqualFold(term.Values[0], "now") {
		p.accept("()")
	}
	term.Span = p.spanFrom(start)
	return term
}

var suffixedNumber = regexp.MustCompile(`^([+-]?\d*\.\d+)[dDfF]$`)

func (p *parser) searchValue() string {
	switch word := p.peekWord(); {
	case p.atString():
		return p.text()
	case p.at(`\"`) && strings.Contains(p.rest()[2:], `\"`):
		// A query copied out of a JSON body still has its quotes escaped.
		text, _, _ := strings.Cut(p.rest()[2:], `\"`)
		p.advance(len(text) + 2*len(`\"`))
		return text
	case p.at("`"):
		return p.name().Text
	case lengthWhile(p.rest(), inSearchWord) == 0,
		(word == "and" || word == "or") && lengthWhile(p.rest(), inSearchWord) == len(word):
		p.expected("a word or a quoted string to search for")
		return ""
	}
	p.refuseMistakenValue(p.rest()[:lengthWhile(p.rest(), inSearchWord)])
	return suffixedNumber.ReplaceAllString(p.scan(inSearchWord), "$1")
}
