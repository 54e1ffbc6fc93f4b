package syntax

func init() { register("head", parseHead) }

// Head is `head [[limit=]count] [from offset]`.
type Head struct {
	Span
	Count, Offset int
}

func parseHead(p *parser) Command {
	h := &Head{Count: 10}
	if p.acceptOption("limit") || p.atCount() {
		h.Count = p.count()
	}
	if p.acceptWord("from") {
		h.Offset = p.count()
	}
	h.Span = p.commandSpan()
	return h
}
