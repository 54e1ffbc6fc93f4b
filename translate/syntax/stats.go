package syntax

import (
	"regexp"
	"strings"

	"pplproxy/internal/value"
)

func init() { register("stats", parseStats) }

// Stats is `stats [options] aggregate [as name], ... [by key, ...]`.
type Stats struct {
	Span
	BucketNullable *bool
	Aggregates     []Aggregate
	By             []GroupKey
}

// Aggregate is an aggregate call, or an expression over some. Without an alias, Name is the call as written.
type Aggregate struct {
	Call *Call
	Name Name
}

// GroupKey is a field, an expression or `span([field,] width)`, and perhaps `as name`.
type GroupKey struct {
	Field Expr
	Width *Width // nil for a plain field
	Name  Name
}

// Width is the size of a bucket, such as 10, 0.5 or 5m. Unit is as written.
type Width struct {
	Span
	Amount value.Value
	Unit   string
}

func parseStats(p *parser) Command {
	s := &Stats{}
	// The plugin accepts these and does nothing with them.
	options := optionSet{
		"partitions": func() { p.count() }, "allnum": func() { p.boolean() },
		"delim": func() { p.text() }, "dedup_splitvalues": func() { p.boolean() },
	}
	options["bucket_nullable"] = intoOptional(&s.BucketNullable, p.boolean)
	p.options(options)
	s.Aggregates = commaSeparated(p, p.aggregate)
	s.By = p.groupKeys()
	p.options(options)
	s.Span = p.commandSpan()
	return s
}

func (p *parser) aggregate() Aggregate {
	start := p.pos
	var e Expr
	if p.atCount() || p.at("(") || p.at("-") {
		e = p.expr()
	} else {
		e = p.operators(start, p.aggregateCall(), powerCompare)
	}
	call, ok := e.(*Call)
	if !ok {
		p.failAt(p.spanFrom(start), "expected an aggregate such as count()")
		call = &Call{}
	}
	written := p.spanFrom(start)
	a := Aggregate{Call: call, Name: p.alias()}
	if a.Name.Text == "" && p.err == nil {
		a.Name = Name{Span: written, Text: p.src[written.Start:written.End]}
	}
	return a
}

func (p *parser) aggregateCall() *Call {
	start, name := p.pos, p.peekWord()
	if name == "" { // p99.9 holds a dot
		name = strings.ToLower(p.rest()[:lengthWhile(p.rest(), func(r rune) bool { return r < 0x80 && (inWord(r) || r == '.') })])
	}
	if name == "" {
		p.expected("an aggregate such as count()")
	}
	p.advance(len(name))
	var args []Expr
	if p.at("(") || (name != "count" && name != "c") {
		p.expect("(")
		args = p.arguments()
		p.expect(")")
	}
	return p.call(start, name, args...)
}

// groupKeys reads an optional by clause.
func (p *parser) groupKeys() []GroupKey {
	if !p.acceptWord("by") {
		return nil
	}
	keys := []GroupKey{p.groupKey()}
	for p.accept(",") || (p.atName() && !p.atOption()) {
		keys = append(keys, p.groupKey())
	}
	return keys
}

func (p *parser) groupKey() GroupKey {
	start := p.pos
	if !p.try(func() bool { return p.acceptWord("span") && p.accept("(") }) {
		return p.valueKey()
	}
	key := GroupKey{Field: &FieldRef{Span: p.spanFrom(start), Name: "@timestamp"}}
	if p.atName() {
		key.Field = p.field()
		p.expect(",")
	}
	key.Width = p.width()
	p.expect(")")
	written := p.spanFrom(start)
	if key.Name = p.alias(); key.Name.Text == "" {
		key.Name = Name{Span: written, Text: strings.Join(strings.Fields(p.src[written.Start:written.End]), "")}
	}
	return key
}

func (p *parser) valueKey() GroupKey {
	start := p.pos
	var key GroupKey
	isField := p.try(func() bool {
		field := p.field()
		_, _, power := p.peekOperator()
		key = GroupKey{Field: field, Name: field.name()}
		return !p.at("(") && (power == 0 || p.peekWord() != "")
	})
	if !isField && (p.atName() || p.at("(")) {
		key.Field = p.exprAbove(powerNot)
		written := p.spanFrom(start)
		key.Name = Name{Span: written, Text: p.src[written.Start:max(written.End, written.Start)]}
	} else if !isField {
		p.field() // for its error
	}
	if p.peek(func() bool { return p.acceptWord("as") && p.atName() }) {
		key.Name = p.alias()
	}
	return key
}

var widthPattern = regexp.MustCompile(`^(-?(?:\d*\.\d+|\d+))([a-zA-Z]*)`)

func (p *parser) width() *Width {
	start, match := p.pos, widthPattern.FindStringSubmatch(p.rest())
	if match == nil {
		p.expected("a span such as 10 or 5m")
		return &Width{}
	}
	p.advance(len(match[0]))
	amount, err := numberValue(match[1], "")
	if err != nil {
		p.failAt(p.spanFrom(start), "this span is out of range")
	}
	return &Width{Span: p.spanFrom(start), Amount: amount, Unit: match[2]}
}
