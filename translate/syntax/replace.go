package syntax

func init() { register("replace", parseReplace) }

// Replace is `replace old with new, ... in field, ...`.
type Replace struct {
	Span
	Pairs  []Replacement
	Fields []*FieldRef
}

// Replacement is `old with new`.
type Replacement struct{ Old, New *Literal }

func parseReplace(p *parser) Command {
	pairs := commaSeparated(p, func() Replacement {
		old := p.textLiteral()
		p.expectOneOf("with")
		return Replacement{Old: old, New: p.textLiteral()}
	})
	p.expectOneOf("in")
	return &Replace{Pairs: pairs, Fields: p.fieldList(p.field), Span: p.commandSpan()}
}
