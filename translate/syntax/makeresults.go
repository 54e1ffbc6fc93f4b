package syntax

func init() { registerGenerator("makeresults", parseMakeResults) }

// MakeResults is `makeresults [count=n] [format=csv|json data=text]`.
type MakeResults struct {
	Span
	Count  int
	Format string
	Data   string
}

func parseMakeResults(p *parser) Command {
	m := &MakeResults{Count: 1}
	var data *string
	p.options(optionSet{
		"count": func() {
			negative := p.accept("-")
			m.Count = p.count()
			if negative {
				m.Count = 0
			}
		},
		"format": func() { m.Format = p.expectOneOf("csv", "json") },
		"data":   intoOptional(&data, p.text),
	})
	m.Span = p.commandSpan()
	if (data == nil) != (m.Format == "") {
		p.failAt(m.Span, "makeresults format and data must be provided together")
	} else if data != nil {
		m.Data = *data
	}
	return m
}
