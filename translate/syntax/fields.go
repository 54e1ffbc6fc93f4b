package syntax

func init() {
	register("fields", parseFields)
	register("table", parseFields)
}

// Fields is `fields [+|-] name, ...`, also spelled table.
type Fields struct {
	Span
	Remove bool
	Fields []*FieldRef
}

func parseFields(p *parser) Command {
	f := &Fields{Remove: !p.accept("+") && p.accept("-")}
	f.Fields = p.fieldList(p.fieldPattern)
	f.Span = p.commandSpan()
	return f
}
