package syntax

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/value"
)

func (p *parser) atString() bool { return p.at("'") || p.at(`"`) }

// text reads a quoted string.
func (p *parser) text() string {
	if !p.atString() {
		p.expected("a quoted string")
		return ""
	}
	text, length := p.unquote(p.rest())
	if p.err == nil {
		p.advance(length)
	}
	return text
}

// textLiteral is text with its position.
func (p *parser) textLiteral() *Literal {
	quoted := p.quotedName()
	return &Literal{Span: quoted.Span, Value: value.OfString(quoted.Text)}
}

// unquote decodes the quoted text that s starts with. A quote is escaped by
// doubling or by a backslash. Other backslashes stay, for regexes.
func (p *parser) unquote(s string) (text string, length int) {
	quote := s[0]
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		c, escapes := s[i], false
		if i+1 < len(s) {
			next := s[i+1]
			escapes = (c == quote && next == quote) || (c == '\\' && (next == quote || next == '\\'))
		}
		if escapes {
			i++
		} else if c == quote {
			return b.String(), i + 1
		}
		b.WriteByte(s[i])
	}
	start := len(p.src) - len(s)
	p.failAt(Span{Start: start, End: start + 1}, "this %c is never closed", quote)
	return "", len(s)
}

var numberPattern = regexp.MustCompile(`^([+-]?)\s*((?:\d*\.\d+|\d+)(?:[eE][+-]?\d+)?)([dDfF]\b)?`)

func (p *parser) atNumber() bool {
	return p.pos < len(p.src) && strings.IndexByte("0123456789.+-", p.src[p.pos]) >= 0 && numberPattern.MatchString(p.rest())
}

// number reads a signed number: 1 is an int or a bigint, 1.5 an exact decimal,
// 1.5d and 1e3 doubles, and 1.5f a float.
func (p *parser) number() value.Value {
	match := numberPattern.FindStringSubmatch(p.rest())
	if match == nil || startsSegment(p.rest()[len(match[0]):], startsWord) {
		p.expected("a number")
		return value.Null
	}
	number, err := numberValue(match[1]+match[2], strings.ToLower(match[3]))
	if err != nil {
		p.failAt(Span{Start: p.pos, End: p.pos + len(match[0])}, "this number is out of range")
		return value.Null
	}
	p.advance(len(match[0]))
	return number
}

func numberValue(digits, suffix string) (value.Value, error) {
	switch {
	case suffix == "f":
		f, err := strconv.ParseFloat(digits, 32)
		return value.OfFloat(float32(f)), err
	case suffix == "d" || strings.ContainsAny(digits, "eE"):
		f, err := strconv.ParseFloat(digits, 64)
		return value.OfDouble(f), err
	case strings.Contains(digits, "."):
		d, _, err := apd.NewFromString(digits)
		return value.OfDecimal(d), err
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if value.Fits(value.Int, n) {
		return value.OfInt(int(n)), err
	}
	return value.OfLong(n), err
}

// acceptLiteral reads a string, a number, true, false or null.
func (p *parser) acceptLiteral() (*Literal, bool) {
	start := p.pos
	var v value.Value
	if p.atString() {
		v = value.OfString(p.text())
	} else if p.atNumber() {
		v = p.number()
	} else if word, ok := p.acceptOneOf("true", "false", "null"); !ok {
		return nil, false
	} else {
		p.accept("()") // Splunk writes true(), false() and null()
		if word != "null" {
			v = value.OfBool(word == "true")
		}
	}
	return &Literal{Span: p.spanFrom(start), Value: v}, true
}

// wordLiteral reads a keyword, such as a unit or a type, as a lower-case string.
func (p *parser) wordLiteral(what string) *Literal {
	start, word := p.pos, p.peekWord()
	if word == "" {
		p.expected(what)
	}
	p.advance(len(word))
	return &Literal{Span: p.spanFrom(start), Value: value.OfString(word)}
}
