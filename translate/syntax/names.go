package syntax

import (
	"slices"
	"strings"
	"unicode/utf8"
)

func (p *parser) atName() bool {
	return p.at("`") || startsWord(p.peekRune()) || placeholderLength(p.rest()) > 0 || (p.at(".") && startsSegment(p.rest()[1:], startsWord))
}

func startsSegment(s string, in func(rune) bool) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r == '`' || in(r) || placeholderLength(s) > 0
}

func inPattern(r rune) bool { return inWord(r) || r == '*' }

// path reads dotted segments, each bare or in backticks.
func (p *parser) path(in func(rune) bool) Name {
	start, rest := p.pos, p.rest()
	var text strings.Builder
	for {
		if strings.HasPrefix(rest, "`") {
			segment, length := p.unquote(rest)
			text.WriteString(segment)
			rest = rest[length:]
		} else {
			length := templateLength(rest, in)
			text.WriteString(rest[:length])
			rest = rest[length:]
		}
		if !strings.HasPrefix(rest, ".") || !startsSegment(rest[1:], in) {
			break
		}
		text.WriteByte('.')
		rest = rest[1:]
	}
	p.advance(len(p.rest()) - min(len(rest), len(p.rest())))
	return Name{Span: p.spanFrom(start), Text: text.String()}
}

// name reads a field name that is being defined.
func (p *parser) name() Name {
	if !p.atName() {
		p.expected("a field name")
	}
	return p.path(inWord)
}

// field reads the name of a field to read.
func (p *parser) field() *FieldRef { return p.name().ref() }

func (n Name) ref() *FieldRef { return &FieldRef{Span: n.Span, Name: n.Text} }

func (f *FieldRef) name() Name { return Name{Span: f.Span, Text: f.Name} }

// fieldPattern reads a field name that may hold wildcards.
func (p *parser) fieldPattern() *FieldRef {
	if !p.atName() && !p.at("*") {
		p.expected("a field name")
	}
	name := p.path(inPattern)
	return &FieldRef{Span: name.Span, Name: name.Text, Wildcard: strings.Contains(name.Text, "*")}
}

// fieldList reads one or more fields, with or without commas between them. It
// stops at an option, or at one of the keywords if no comma came before it.
func (p *parser) fieldList(item func() *FieldRef, stopAt ...string) []*FieldRef {
	fields := []*FieldRef{item()}
	for p.accept(",") || ((p.atName() || p.at("*")) && !p.atOption() && !slices.Contains(stopAt, p.peekWord())) {
		fields = append(fields, item())
	}
	return fields
}

// quotedName reads a quoted string with its position.
func (p *parser) quotedName() Name {
	start := p.pos
	text := p.text()
	return Name{Span: p.spanFrom(start), Text: text}
}

// nameOrString reads a name, which may also be written as a string.
func (p *parser) nameOrString() Name {
	if p.atString() {
		return p.quotedName()
	}
	return p.name()
}

func (p *parser) fieldOrString() *FieldRef { return p.nameOrString().ref() }

// textOrName reads an option's value, quoted or not.
func (p *parser) textOrName() string { return p.nameOrString().Text }

// alias reads an optional `as name`. Its Text is empty if there is none.
func (p *parser) alias() Name {
	if !p.acceptWord("as") {
		return Name{}
	}
	return p.nameOrString()
}

// commaSeparated reads one or more items.
func commaSeparated[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// Quoted writes a field's name as a query must: in backticks, unless it is plain.
func Quoted(name string) string {
	p := &parser{src: name}
	if field := p.field(); p.err == nil && p.pos == len(name) && field.Name == name {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
