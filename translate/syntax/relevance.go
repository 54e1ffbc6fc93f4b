package syntax

import "pplproxy/internal/value"

func init() {
	registerCallForm(func(p *parser) []Expr { return p.relevanceArguments(true) },
		"match", "match_phrase", "matchphrase", "match_phrase_prefix", "match_bool_prefix")
	registerCallForm(func(p *parser) []Expr { return p.relevanceArguments(false) },
		"multi_match", "simple_query_string", "query_string")
}

// Relevance is the only argument of a relevance function's Call. It is written
// `field, query, option=value...`, or with `[field^boost, ...]` or no field at all.
type Relevance struct {
	Span
	Fields  []BoostedField
	Query   value.Value
	Options []RelevanceOption
}

// BoostedField is a field or a pattern, with a weight that may be null.
type BoostedField struct {
	Field *FieldRef
	Boost value.Value
}

// RelevanceOption is `name=value`.
type RelevanceOption struct {
	Span
	Name  string
	Value value.Value
}

func (p *parser) relevanceArguments(oneField bool) []Expr {
	start, r := p.pos, &Relevance{}
	if oneField {
		r.Fields = []BoostedField{{Field: p.relevanceField()}}
		p.expect(",")
	} else if p.accept("[") {
		r.Fields = commaSeparated(p, p.boostedField)
		p.expect("]")
		p.expect(",")
	}
	r.Query = p.relevanceValue()
	for p.accept(",") {
		option := RelevanceOption{Span: p.nextSpan(), Name: p.peekWord()}
		if option.Name == "" || !p.acceptOption(option.Name) {
			p.expected("option=value")
		}
		option.Value = p.relevanceValue()
		r.Options = append(r.Options, option)
	}
	r.Span = p.spanFrom(start)
	return []Expr{r}
}

func (p *parser) relevanceField() *FieldRef {
	start := p.pos
	var name string
	if p.atString() {
		name = p.text()
	} else {
		name = p.fieldPattern().Name
	}
	return &FieldRef{Span: p.spanFrom(start), Name: name}
}

func (p *parser) boostedField() BoostedField {
	f := BoostedField{Field: p.relevanceField()}
	if p.accept("^") || p.atNumber() {
		f.Boost = p.number()
	}
	return f
}

// relevanceValue reads a literal, or a bare word as text.
func (p *parser) relevanceValue() value.Value {
	if literal, ok := p.acceptLiteral(); ok {
		return literal.Value
	}
	if !p.atName() {
		p.expected("a quoted string, a number or a word")
	}
	return value.OfString(p.name().Text)
}
