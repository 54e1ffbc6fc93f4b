package syntax

func init() { register("fillnull", parseFillNull) }

// FillNull is `fillnull with value [in field, ...]`, `fillnull value=value
// [field ...]` or `fillnull using field = value, ...`.
type FillNull struct {
	Span
	Fills []Fill
}

// Fill is one value and its fields: all, if there are none.
type Fill struct {
	Fields []*FieldRef
	Value  Expr
}

func parseFillNull(p *parser) Command {
	f := &FillNull{}
	if p.fillForm() == "using" {
		f.Fills = commaSeparated(p, func() Fill {
			field := p.field()
			p.expect("=")
			return Fill{Fields: []*FieldRef{field}, Value: p.valueExpr()}
		})
	} else {
		fill := Fill{Value: p.valueExpr()}
		if p.acceptWord("in") || !p.atCommandEnd() {
			fill.Fields = p.fieldList(p.fieldPattern)
		}
		f.Fills = []Fill{fill}
	}
	f.Span = p.commandSpan()
	return f
}

func (p *parser) fillForm() string {
	form := p.expectOneOf("with", "using", "value")
	if form == "value" {
		p.expect("=")
	}
	return form
}
