package syntax

func init() { register("tail", parseTail) }

// Tail is `tail [[limit=]count]`.
type Tail struct {
	Span
	Count int
}

func parseTail(p *parser) Command {
	t := &Tail{Count: 10}
	if p.acceptOption("limit") || p.atCount() {
		t.Count = p.count()
	}
	t.Span = p.commandSpan()
	return t
}
