package syntax

func init() { register("rex", parseRex) }

// Rex is `rex field=field [mode=extract|sed] pattern [max_match=n] [offset_field=name]`.
type Rex struct {
	Span
	Field       *FieldRef
	Pattern     *Literal
	Sed         bool
	MaxMatch    int
	OffsetField Name
}

func parseRex(p *parser) Command {
	r := &Rex{MaxMatch: 1}
	options := optionSet{
		"field": into(&r.Field, p.field), "max_match": into(&r.MaxMatch, p.count), "offset_field": into(&r.OffsetField, p.name),
		"mode": func() { r.Sed = p.expectOneOf("extract", "sed") == "sed" },
	}
	p.options(options)
	r.Pattern = p.textLiteral()
	p.options(options)
	r.Span = p.commandSpan()
	if r.Field == nil {
		p.failAt(r.Span, "rex needs field=")
	} else if r.Sed && r.OffsetField.Text != "" {
		p.failAt(r.OffsetField.Span, "offset_field cannot be used with mode=sed")
	}
	return r
}
