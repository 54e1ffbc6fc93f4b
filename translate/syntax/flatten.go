package syntax

func init() { register("flatten", parseFlatten) }

// Flatten is `flatten field [as (name, ...)]`.
type Flatten struct {
	Span
	Field *FieldRef
	Names []Name
}

func parseFlatten(p *parser) Command {
	f := &Flatten{Field: p.field()}
	if p.acceptWord("as") {
		grouped := p.accept("(")
		for more := true; more; more = p.accept(",") || p.atName() {
			f.Names = append(f.Names, p.name())
		}
		if grouped {
			p.expect(")")
		}
	}
	f.Span = p.commandSpan()
	return f
}
