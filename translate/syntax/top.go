package syntax

func init() {
	register("top", func(p *parser) Command { return new(Top(p.frequencies())) })
	register("rare", func(p *parser) Command { return new(Rare(p.frequencies())) })
}

// Frequencies is `[[limit=]count] [options] field, ... [by field, ...]`.
type Frequencies struct {
	Span
	Count      int
	CountField Name
	ShowCount  bool
	// PercentField is shown if ShowPercent is set.
	PercentField Name
	ShowPercent  bool
	UseNull      *bool
	Fields, By   []*FieldRef
}

// Top finds the most common values.
type Top Frequencies

// Rare finds the least common values.
type Rare Frequencies

func (p *parser) frequencies() Frequencies {
	f := Frequencies{Count: 10, CountField: Name{Text: "count"}, PercentField: Name{Text: "percent"}, ShowCount: true}
	if p.atCount() {
		f.Count = p.count()
	}
	options := optionSet{
		"limit":        into(&f.Count, p.count),
		"showcount":    into(&f.ShowCount, p.boolean),
		"showperc":     into(&f.ShowPercent, p.boolean),
		"percentfield": into(&f.PercentField, p.nameOrString),
		"usenull":      intoOptional(&f.UseNull, p.boolean),
		"countfield":   into(&f.CountField, p.nameOrString),
	}
	p.options(options)
	f.Fields = p.fieldList(p.field, "by")
	if p.acceptWord("by") {
		f.By = p.fieldList(p.field)
	}
	p.options(options)
	f.Span = p.commandSpan()
	return f
}
