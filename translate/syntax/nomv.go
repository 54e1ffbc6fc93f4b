package syntax

func init() {
	register("nomv", func(p *parser) Command { return &NoMv{Field: p.field(), Span: p.commandSpan()} })
}

// NoMv is `nomv field`.
type NoMv struct {
	Span
	Field *FieldRef
}
