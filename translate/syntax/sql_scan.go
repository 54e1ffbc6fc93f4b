package syntax

import (
	"math"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// dialect says what the scanner takes for a comment and for a word.
type dialect uint8

const (
	ppl dialect = iota
	sqlHyphenInNames
	sqlHyphenAsMinus
)

// atSQLComment is true where one starts that ends with its line.
func (p *parser) atSQLComment() bool { return p.dialect != ppl && (p.at("--") || p.at("#")) }

// bareWordLength measures the word that s starts with.
func (p *parser) bareWordLength(s string) int {
	switch p.dialect {
	case ppl:
		return wordLength(s, inWord)
	case sqlHyphenAsMinus:
		return lengthWhile(s, func(r rune) bool { return r != '-' && inWord(r) })
	}
	word, _, _ := strings.Cut(s[:lengthWhile(s, inWord)], "--")
	return len(strings.TrimSuffix(word, "-"))
}

func (p *sqlParser) atWord(words ...string) bool { return slices.Contains(words, p.peekWord()) }

// acceptWords reads all the words in a row, or none.
func (p *sqlParser) acceptWords(words ...string) bool {
	return p.try(func() bool { return !slices.ContainsFunc(words, func(word string) bool { return !p.acceptWord(word) }) })
}

func (p *sqlParser) expectKeyword(keywords ...string) string {
	keyword, ok := p.acceptOneOf(keywords...)
	if !ok {
		p.expected(strings.ToUpper(strings.Join(keywords, " or ")))
	}
	return keyword
}

func (p *sqlParser) atName() bool { return p.at("`") || startsWord(p.peekRune()) }

var (
	// reservedWords are names only in backticks, or after AS.
	reservedWords = strings.Fields("and as by distinct else from having join on or select then union when where")
	// followingWords may follow a column or a table, so they are its alias only after AS.
	followingWords = strings.Fields("cross except fetch full group inner intersect left limit minus natural offset order right using window")
)

// atReserved is true for a word that cannot be a column here.
func (p *sqlParser) atReserved() bool {
	return p.atWord(reservedWords...) || p.peek(func() bool {
		word, ok := p.acceptOneOf("group", "order", "limit")
		return ok && (p.atWord("by") || (word == "limit" && isDigit(p.peekRune())))
	})
}

// path reads dotted segments, each bare or in backticks. It stops before a final .*
func (p *sqlParser) path() Name {
	if !p.atName() {
		p.expected("a name")
	}
	start, rest := p.pos, p.rest()
	var segments []string
	for more := p.err == nil; more; {
		length := p.bareWordLength(rest)
		segment := rest[:length]
		p.sawHyphen = p.sawHyphen || strings.Contains(segment, "-")
		if length == 0 {
			segment, length = p.unquote(rest)
		}
		segments = append(segments, segment)
		rest = rest[length:]
		after, dotted := strings.CutPrefix(rest, ".")
		if more = dotted && (p.bareWordLength(after) > 0 || strings.HasPrefix(after, "`") || strings.HasPrefix(after, `"`)); more {
			rest = after
		}
	}
	if p.err == nil {
		p.advance(len(p.rest()) - len(rest))
	}
	name := Name{Span: p.spanFrom(start), Text: strings.Join(segments, ".")}
	if name.Text == "" {
		p.failAt(name.Span, "a name cannot be empty")
	}
	return name
}

func (p *sqlParser) nameOrString() Name {
	if p.atString() {
		return p.quotedName()
	}
	return p.path()
}

// alias reads an optional `[AS] name`. Its Text is empty if there is none.
func (p *sqlParser) alias() Name {
	if p.acceptWord("as") || p.at(`"`) || (p.atName() && !p.atWord(reservedWords...) && !p.atWord(followingWords...)) {
		return p.nameOrString()
	}
	return Name{}
}

// acceptLiteral also reads a ? as its parameter.
func (p *sqlParser) acceptLiteral() (*Literal, bool) {
	start := p.pos
	if !p.accept("?") {
		return p.parser.acceptLiteral()
	}
	literal := &Literal{Span: p.spanFrom(start)}
	if p.marks < len(p.parameters) {
		literal.Value = p.parameters[p.marks]
	} else {
		p.fail(diag.At(literal.Span, diag.Semantic, "this ? has no value").
			Hint("give one for each ? in parameters, which has %d", len(p.parameters)))
	}
	p.marks++
	return literal, true
}

// rowCount reads a whole number from 0, or a parameter that is one.
func (p *sqlParser) rowCount() int {
	literal, ok := p.acceptLiteral()
	switch {
	case !ok:
		p.expected("a number of rows")
	case !literal.Value.Kind().IsInteger() || literal.Value.Long() < 0:
		p.failAt(literal.Span, "a number of rows is a whole number from 0")
	default:
		return int(min(literal.Value.Long(), math.MaxInt32))
	}
	return 0
}

func textAt(span Span, text string) *Literal {
	return &Literal{Span: span, Value: value.OfString(text)}
}
