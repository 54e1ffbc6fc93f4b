package syntax

import (
	"cmp"
	"strings"

	"pplproxy/internal/diag"
)

func init() {
	register("join", func(p *parser) Command { return p.join("") })
	for _, word := range joinTypes {
		register(word, func(p *parser) Command { return p.join(p.joinTypeAfter(word)) })
	}
	register("lookup", parseLookup)
}

var joinTypes = []string{"inner", "cross", "outer", "left", "right", "full", "semi", "anti"}

// Join is `[type] join [options] [left=l] [right=r] on condition right`, or
// `join [options] [field, ...] right`.
type Join struct {
	Span
	// Type is inner, cross, left, right, full, semi or anti.
	Type                  string
	Overwrite             bool
	Max                   *int
	LeftAlias, RightAlias string
	// With neither On nor Fields, the keys are the fields that both sides have.
	On     Expr
	Fields []*FieldRef
	Right  *Source
}

// joinTypeAfter reads the rest of a join type, and the word join.
func (p *parser) joinTypeAfter(word string) string {
	if word == "left" || word == "right" || word == "full" {
		p.acceptWord("outer")
	}
	if word == "left" {
		if narrower, ok := p.acceptOneOf("semi", "anti"); ok {
			word = narrower
		}
	}
	p.expectOneOf("join")
	return word
}

func (p *parser) join(written string) Command {
	j := &Join{Overwrite: true}
	option := ""
	options := optionSet{
		"type":      func() { option = p.expectOneOf(joinTypes...) },
		"overwrite": into(&j.Overwrite, p.boolean),
		"max":       intoOptional(&j.Max, p.count),
		"left":      func() { j.LeftAlias = p.name().Text; p.accept(",") },
		"right":     func() { j.RightAlias = p.name().Text },
	}
	p.options(options)
	p.joinHints()
	written, option = strings.Replace(written, "outer", "left", 1), strings.Replace(option, "outer", "left", 1)
	if written != "" && option != "" && written != option {
		p.fail(diag.At(p.commandSpan(), diag.Semantic, "the join type is ambiguous: %s before join, and type=%s", written, option))
	}
	j.Type = cmp.Or(written, option, "inner")
	if _, ok := p.acceptOneOf("on", "where"); ok {
		j.On = p.expr()
	} else {
		for p.err == nil && !p.atLastSource() {
			j.Fields = append(j.Fields, p.field())
			p.accept(",")
		}
	}
	j.Right = p.source()
	j.Span = p.commandSpan()
	return j
}

// joinHints skips `hint.left.key=value`. The planner measures the sides instead.
func (p *parser) joinHints() {
	for p.try(func() bool {
		key := strings.ToLower(p.name().Text)
		return (strings.HasPrefix(key, "hint.left.") || strings.HasPrefix(key, "hint.right.")) && p.accept("=")
	}) {
		p.name()
		p.accept(",")
	}
}

// atLastSource reports whether all that is left of the command is a source.
func (p *parser) atLastSource() bool {
	return p.at("[") || p.atCommandEnd() || p.peek(func() bool { p.source(); return p.atCommandEnd() })
}

// Lookup is `lookup index key [as field], ... [(replace|output|append) field [as name], ...]`.
type Lookup struct {
	Span
	Table *Source
	// In each pair, Theirs is a field of the table and Ours one of the rows.
	Keys, Outputs []LookupPair
	// Append fills only the values that are missing.
	Append bool
}

// LookupPair is `theirs [as ours]`.
type LookupPair struct{ Theirs, Ours *FieldRef }

func parseLookup(p *parser) Command {
	l := &Lookup{Table: p.oneIndex()}
	pair := func() LookupPair {
		theirs := p.field()
		if p.acceptWord("as") {
			return LookupPair{Theirs: theirs, Ours: p.field()}
		}
		return LookupPair{Theirs: theirs, Ours: theirs}
	}
	l.Keys = commaSeparated(p, pair)
	if mode, ok := p.acceptOneOf("replace", "output", "append"); ok {
		l.Append, l.Outputs = mode == "append", commaSeparated(p, pair)
	}
	l.Span = p.commandSpan()
	return l
}

// oneIndex reads a source that is a single name or pattern.
func (p *parser) oneIndex() *Source {
	start := p.pos
	indices := strings.Split(p.indexName(), ",")
	return &Source{Span: p.spanFrom(start), Indices: indices}
}
