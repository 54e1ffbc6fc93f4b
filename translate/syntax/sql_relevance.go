package syntax

import (
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// searchArguments reads those of a relevance function or of highlight. Beside PPL's forms, multi_match
// may name its query and fields as options, and `field = match_query('text')` gives the field apart.
func (p *sqlParser) searchArguments(name string) *Relevance {
	start, r := p.pos, &Relevance{}
	switch {
	case name == "highlight":
		r.Fields = []BoostedField{{Field: p.relevanceField()}}
	case name == "multi_match" && p.atSearchOption():
		r.Options = []RelevanceOption{p.searchOption()}
	case p.accept("["):
		r.Fields = commaSeparated(p.parser, p.boostedField)
		p.expect("]")
		p.expect(",")
		r.Query = p.searchValue()
	case (strings.HasPrefix(name, "match") || name == "wildcard_query") && !p.atOnlySearchText():
		r.Fields = []BoostedField{{Field: p.relevanceField()}}
		p.expect(",")
		fallthrough
	default:
		r.Query = p.searchValue()
	}
	for p.accept(",") {
		r.Options = append(r.Options, p.searchOption())
	}
	r.Span = p.spanFrom(start)
	if name == "multi_match" {
		r.takeQueryFromOptions()
	}
	return r
}

func (p *sqlParser) atSearchOption() bool {
	return p.peek(func() bool { return p.parser.nameOrString().Text != "" && p.at("=") })
}

// atOnlySearchText is true if the next argument is followed by none but options.
func (p *sqlParser) atOnlySearchText() bool {
	return p.at("?") || p.peek(func() bool {
		_, ok := p.parser.acceptLiteral()
		return ok && (!p.accept(",") || p.atSearchOption())
	})
}

func (p *sqlParser) searchOption() RelevanceOption {
	if !p.atSearchOption() {
		p.expected("option=value")
	}
	name := p.nameOrString()
	p.expect("=")
	if p.accept("[") {
		defer p.expect("]")
	}
	return RelevanceOption{Span: name.Span, Name: strings.ToLower(name.Text), Value: p.searchValue()}
}

func (p *sqlParser) searchValue() value.Value {
	if literal, ok := p.acceptLiteral(); ok {
		return literal.Value
	}
	return p.relevanceValue()
}

func (r *Relevance) takeQueryFromOptions() {
	r.Options = slices.DeleteFunc(r.Options, func(option RelevanceOption) bool {
		switch {
		case option.Name == "query" && r.Query.IsNull():
			r.Query = option.Value
		case option.Name == "fields" && r.Fields == nil:
			for field := range strings.SplitSeq(option.Value.Text(), ",") {
				name, boost, _ := strings.Cut(strings.TrimSpace(field), "^")
				weight, _ := value.ParseNumber(boost)
				r.Fields = append(r.Fields, BoostedField{Field: &FieldRef{Span: option.Span, Name: name}, Boost: weight})
			}
		default:
			return false
		}
		return true
	})
}

// searchIn gives a field to a search that has none, and reports whether e is one.
func searchIn(e Expr, field *FieldRef) bool {
	call, ok := e.(*Call)
	if !ok || !isSearch(call.Name) || strings.HasSuffix(call.Name, "query_string") {
		return false
	}
	r := call.Args[0].(*Relevance)
	if r.Fields != nil {
		return false
	}
	r.Fields = []BoostedField{{Field: field}}
	return true
}
