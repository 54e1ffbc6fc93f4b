package syntax

func init() { registerGenerator("search", parseSearch) }

// Search is `[search] source=...`.
type Search struct {
	Span
	Source *Source
}

func parseSearch(p *parser) Command {
	if !p.acceptOption("source") && !p.acceptOption("index") {
		p.expected("source=")
	}
	source := p.source()
	return &Search{Span: p.commandSpan(), Source: source}
}
