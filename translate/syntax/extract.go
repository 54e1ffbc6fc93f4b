package syntax

func init() {
	register("extract", func(p *parser) Command {
		e := &ExtractPairs{}
		p.options(optionSet{"field": into(&e.Field, p.fieldOrString)})
		e.Span = p.commandSpan()
		if e.Field == nil {
			p.failAt(e.Span, "extract needs field=name")
		}
		return e
	})
}

// ExtractPairs is `extract field=name`.
type ExtractPairs struct {
	Span
	Field *FieldRef
}
