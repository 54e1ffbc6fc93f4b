package syntax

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
