package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/diag"
)

const curlyQuotes = "‘’“”"

func (p *parser) rest() string { return p.src[p.pos:] }

// advance consumes n bytes, and the blanks and comments after them.
func (p *parser) advance(n int) string {
	token := p.src[p.pos : p.pos+n]
	p.pos += n
	if n > 0 {
		p.end = p.pos
	}
	for {
		rest := strings.TrimLeftFunc(p.rest(), isBlank)
		p.pos = len(p.src) - len(rest)
		switch {
		case strings.HasPrefix(rest, "\x1b"):
			p.fail(diag.At(Span{Start: p.pos, End: p.pos + 1}, diag.Syntax, "the query has a terminal's colour code here").
				Hint("copy it again as plain text"))
			return token
		case p.atSQLComment():
			p.pos += lengthWhile(rest, inLine)
		case p.atHashComment():
			p.skipHashComment()
		case strings.HasPrefix(rest, "//"):
			p.pos += lengthWhile(rest, inLine)
		case strings.HasPrefix(rest, `\`) && endsLine(rest[1:]):
			p.pos++
		case strings.HasPrefix(rest, "-- ") && (p.pos > p.end || p.pos == 0):
			p.fail(diag.At(Span{Start: p.pos, End: p.pos + 2}, diag.Syntax, "-- starts no comment here").
				Hint("write a comment as /* text */, or after // to the end of the line"))
			return token
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				p.failAt(Span{Start: p.pos, End: p.pos + 2}, "this comment is never closed")
				return token
			}
			p.pos += length + len("/**/")
		default:
			return token
		}
	}
}

// atHashComment is true for a # that starts a line, or stands apart in one.
func (p *parser) atHashComment() bool {
	after, ok := strings.CutPrefix(p.rest(), "#")
	if !ok {
		return false
	}
	standsApart := p.pos > p.end && (after == "" || after[0] == '#' || isBlank(rune(after[0])))
	return p.end == 0 || p.startsLine() || standsApart
}

// skipHashComment refuses one that may hide commands, since some tools join a query's lines.
func (p *parser) skipHashComment() {
	comment := p.rest()[:lengthWhile(p.rest(), inLine)]
	if p.end > 0 && !p.startsLine() && strings.Contains(comment, "|") {
		p.fail(diag.At(Span{Start: p.pos, End: p.pos + 1}, diag.Syntax, "# starts no comment here, since a | follows in the line").
			Hint("write the comment as /* text */, or on a line of its own"))
		return
	}
	p.pos += len(comment)
}

// startsLine reports whether a line break lies between the last token and the next.
func (p *parser) startsLine() bool {
	before := strings.TrimRightFunc(p.src[p.end:p.pos], func(r rune) bool { return isBlank(r) && inLine(r) })
	return strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "\r")
}

func inLine(r rune) bool { return r != '\n' && r != '\r' }

// endsLine reports whether only blanks come before the end of the line.
func endsLine(text string) bool {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return isBlank(r) && inLine(r) })
	return text == "" || !inLine(rune(text[0]))
}

// isBlank includes what editors and chat tools slip into pasted text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func startsWord(r rune) bool { return r == '_' || r == '@' || unicode.IsLetter(r) }

// inWord includes the hyphen, as the plugin does: a-b is a name, a - b is not.
func inWord(r rune) bool { return startsWord(r) || isDigit(r) || r == '-' || unicode.IsMark(r) }

func lengthWhile(s string, in func(rune) bool) int { return len(s) - len(strings.TrimLeftFunc(s, in)) }

func (p *parser) peekRune() rune {
	r, _ := utf8.DecodeRuneInString(p.rest())
	return r
}

// scan consumes the longest run of matching characters.
func (p *parser) scan(in func(rune) bool) string { return p.advance(lengthWhile(p.rest(), in)) }

func wordLength(s string, in func(rune) bool) int {
	n := lengthWhile(s, in)
	if n > 0 && strings.HasPrefix(s[n-1:], "->") {
		n--
	}
	return n
}

// peekWord returns the next bare word with its ASCII letters in lower case, or
// "" if there is none or it begins a dotted path.
func (p *parser) peekWord() string {
	if !startsWord(p.peekRune()) {
		return ""
	}
	n := p.bareWordLength(p.rest())
	if strings.HasPrefix(p.rest()[n:], ".") {
		return ""
	}
	word := []byte(p.rest()[:n])
	for i, c := range word {
		if c >= 'A' && c <= 'Z' {
			word[i] = c + 'a' - 'A'
		}
	}
	return string(word)
}

func (p *parser) at(symbol string) bool { return strings.HasPrefix(p.rest(), symbol) }

func (p *parser) accept(symbol string) bool {
	if !p.at(symbol) {
		return false
	}
	p.advance(len(symbol))
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.expected(symbol)
	}
}

func (p *parser) acceptWord(keyword string) bool {
	_, ok := p.acceptOneOf(keyword)
	return ok
}

func (p *parser) acceptOneOf(keywords ...string) (string, bool) {
	word := p.peekWord()
	for _, keyword := range keywords {
		if word == keyword {
			p.advance(len(word))
			return keyword, true
		}
	}
	return "", false
}

func (p *parser) expectOneOf(keywords ...string) string {
	keyword, ok := p.acceptOneOf(keywords...)
	if !ok {
		p.expected(strings.Join(keywords, " or "))
	}
	return keyword
}

// try keeps what parse consumed only if it returns true without an error.
func (p *parser) try(parse func() bool) bool {
	saved := *p
	if parse() && p.err == nil {
		return true
	}
	*p = saved
	return false
}

// peek reports whether parse would succeed, and consumes nothing.
func (p *parser) peek(parse func() bool) bool {
	saved := *p
	ok := parse() && p.err == nil
	*p = saved
	return ok
}

func (p *parser) spanFrom(start int) Span { return Span{Start: start, End: max(start, p.end)} }

func (p *parser) nextSpan() Span {
	_, size := utf8.DecodeRuneInString(p.rest())
	return Span{Start: p.pos, End: p.pos + max(size, lengthWhile(p.rest(), inWord), 1)}
}

func (p *parser) describeNext() string {
	const longest = 40
	if p.pos == len(p.src) {
		return "the end of the query"
	}
	return strconv.Quote(p.src[p.pos:min(p.nextSpan().End, p.pos+longest)])
}

// expected fails at the next token.
func (p *parser) expected(what string) {
	err := diag.At(p.nextSpan(), diag.Syntax, "expected %s, found %s", what, p.describeNext())
	if r := p.peekRune(); strings.ContainsRune(curlyQuotes, r) {
		err = diag.At(p.nextSpan(), diag.Syntax, "%c is a curly quote", r).Hint(`use a straight quote: ' or "`)
	}
	p.fail(err)
}

func (p *parser) failAt(span Span, format string, args ...any) {
	p.fail(diag.At(span, diag.Syntax, format, args...))
}

func (p *parser) fail(err *diag.Error) {
	if p.err == nil {
		p.err = err
	}
	p.pos = len(p.src)
}
