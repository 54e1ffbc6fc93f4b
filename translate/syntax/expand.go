package syntax

func init() {
	register("expand", func(p *parser) Command {
		e := &Expand{Field: p.field(), Name: p.alias(), KeepEmpty: true}
		e.Span = p.commandSpan()
		return e
	})
	register("mvexpand", func(p *parser) Command {
		e := &Expand{Field: p.field()}
		p.options(optionSet{"limit": func() { e.Limit = p.positiveCount("the limit") }})
		e.Span = p.commandSpan()
		return e
	})
}

// Expand is `expand field [as name]` or `mvexpand field [limit=n]`.
type Expand struct {
	Span
	Field     *FieldRef
	Name      Name
	Limit     int
	KeepEmpty bool
}
