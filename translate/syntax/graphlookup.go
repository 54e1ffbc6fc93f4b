package syntax

import (
	"regexp"
	"strings"

	"pplproxy/internal/value"
)

func init() {
	register("graphlookup", func(p *parser) Command { return p.graphLookup(true) })
	registerGenerator("graphlookup", func(p *parser) Command { return p.graphLookup(false) })
}

// GraphLookup is `graphlookup index start=... edge=from-->to [options] as name`.
type GraphLookup struct {
	Span
	Table *Source
	// The search starts from a field of each row, or once from StartValues.
	Start       *FieldRef
	StartValues []value.Value
	From, To    *FieldRef
	BothWays    bool
	MaxDepth    int
	DepthField  string
	Filter      Expr
	Output      Name

	SupportArray, BatchMode bool
}

func (p *parser) graphLookup(piped bool) Command {
	g := &GraphLookup{Table: p.source()}
	p.options(optionSet{
		"start": func() { p.graphStart(g) }, "edge": func() { p.graphEdge(g) },
		"maxdepth": into(&g.MaxDepth, p.count), "depthfield": func() { g.DepthField = p.name().Text },
		"supportarray": into(&g.SupportArray, p.boolean), "batchmode": into(&g.BatchMode, p.boolean),
		"usepit": func() { p.boolean() }, // every level is always read in full
		"filter": func() { p.expect("("); g.Filter = p.expr(); p.expect(")") },
	})
	switch {
	case g.Start == nil && g.StartValues == nil:
		p.expected("start=")
	case g.From == nil:
		p.expected("edge=")
	case g.Start != nil && !piped:
		p.failAt(g.Start.Span, "a field as the start needs a source before graphlookup; quote it to start from a value")
	}
	p.expectOneOf("as")
	g.Output = p.name()
	g.Span = p.commandSpan()
	return g
}

func (p *parser) graphStart(g *GraphLookup) {
	for {
		literal, ok := p.acceptLiteral()
		if !ok && g.StartValues == nil {
			g.Start = p.field()
			return
		}
		if !ok {
			p.expected("a value")
			return
		}
		g.StartValues = append(g.StartValues, literal.Value)
		if !p.accept(",") {
			return
		}
	}
}

// edgeStart finds the arrow, which the hyphens of a bare name would run into.
var edgeStart = regexp.MustCompile("^(`[^`]+`|[^\\s`|<>]+?)\\s*(-->|<->)")

func (p *parser) graphEdge(g *GraphLookup) {
	match := edgeStart.FindStringSubmatch(p.rest())
	if match == nil {
		p.expected("an edge such as from-->to or from<->to")
		return
	}
	g.From = &FieldRef{Span: Span{Start: p.pos, End: p.pos + len(match[1])}, Name: strings.Trim(match[1], "`")}
	p.advance(len(match[0]))
	g.BothWays, g.To = match[2] == "<->", p.field()
}
