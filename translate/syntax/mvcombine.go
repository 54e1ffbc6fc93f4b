package syntax

func init() { register("mvcombine", parseMvCombine) }

// MvCombine is `mvcombine field`.
type MvCombine struct {
	Span
	Field *FieldRef
}

func parseMvCombine(p *parser) Command {
	m := &MvCombine{Field: p.field()}
	p.options(optionSet{"delim": func() { p.text() }}) // the plugin accepts it and does nothing with it
	m.Span = p.commandSpan()
	return m
}
