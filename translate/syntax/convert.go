package syntax

func init() { register("convert", parseConvert) }

// Convert is `convert [timeformat=text] function(field) [as name], ...`.
type Convert struct {
	Span
	TimeFormat  string
	Conversions []Conversion
}

// Conversion is `function(field) [as name]`.
type Conversion struct {
	Function string
	Field    *FieldRef
	Name     Name
}

func parseConvert(p *parser) Command {
	c := &Convert{TimeFormat: "%m/%d/%Y %H:%M:%S"}
	p.options(optionSet{"timeformat": into(&c.TimeFormat, p.text)})
	for more := true; more; more = p.accept(",") || p.atName() {
		function := p.expectOneOf("auto", "ctime", "dur2sec", "memk", "mktime", "mstime", "none", "num", "rmcomma", "rmunit")
		p.expect("(")
		field := p.field()
		p.expect(")")
		c.Conversions = append(c.Conversions, Conversion{Function: function, Field: field, Name: p.alias()})
	}
	c.Span = p.commandSpan()
	return c
}
