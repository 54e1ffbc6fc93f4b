package syntax

func init() { register("xyseries", parseXYSeries) }

// XYSeries is `xyseries [sep=text] [format=text] x name in (value, ...) data, ...`.
type XYSeries struct {
	Span
	Separator, Format string
	X, Series         *FieldRef
	Values            []string
	Data              []*FieldRef
}

func parseXYSeries(p *parser) Command {
	x := &XYSeries{Separator: ": "}
	p.options(optionSet{"sep": into(&x.Separator, p.text), "format": into(&x.Format, p.text)})
	x.X, x.Series = p.field(), p.field()
	p.expectOneOf("in")
	p.expect("(")
	x.Values = commaSeparated(p, p.text)
	p.expect(")")
	x.Data = p.fieldList(p.field)
	x.Span = p.commandSpan()
	return x
}
