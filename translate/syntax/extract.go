package syntax

import "pplproxy/internal/value"

func init() {
	register("parse", func(p *parser) Command {
		return &Extract{Text: p.valueExpr(), Pattern: p.textLiteral(), Span: p.commandSpan()}
	})
	register("grok", func(p *parser) Command {
		return &Grok{Text: p.valueExpr(), Pattern: p.textLiteral(), Span: p.commandSpan()}
	})
}

// Extract is `parse text pattern`.
type Extract struct {
	Span
	Text    Expr
	Pattern *Literal
}

// Grok is `grok text pattern`.
type Grok Extract

// textLiteral reads a quoted string with its position.
func (p *parser) textLiteral() *Literal {
	start, text := p.pos, p.text()
	return &Literal{Span: p.spanFrom(start), Value: value.OfString(text)}
}
