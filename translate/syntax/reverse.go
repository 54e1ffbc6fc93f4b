package syntax

func init() {
	register("reverse", func(p *parser) Command { return &Reverse{Span: p.commandSpan()} })
}

// Reverse is `reverse`.
type Reverse struct{ Span }
