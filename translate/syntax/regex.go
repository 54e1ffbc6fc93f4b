package syntax

func init() { register("regex", parseRegex) }

// Regex is `regex field = pattern` or `regex field != pattern`.
type Regex struct {
	Span
	Field   *FieldRef
	Negated bool
	Pattern *Literal
}

func parseRegex(p *parser) Command {
	r := &Regex{Field: p.field(), Negated: p.accept("!")}
	p.expect("=")
	r.Pattern = p.textLiteral()
	r.Span = p.commandSpan()
	return r
}
