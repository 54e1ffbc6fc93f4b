package syntax

func init() {
	register("addtotals", func(p *parser) Command {
		t := &AddTotals{Row: true, FieldName: "Total"}
		return p.totals(t, optionSet{"row": into(&t.Row, p.boolean), "col": into(&t.Column, p.boolean), "fieldname": into(&t.FieldName, p.textOrName)})
	})
	register("addcoltotals", func(p *parser) Command { return p.totals(&AddTotals{Column: true}, optionSet{}) })
}

// AddTotals is `addtotals [field, ...] [options]`, or addcoltotals.
type AddTotals struct {
	Span
	Fields                       []*FieldRef
	Row, Column                  bool
	FieldName, Label, LabelField string
}

func (p *parser) totals(t *AddTotals, options optionSet) Command {
	t.Label = "Total"
	options["label"], options["labelfield"] = into(&t.Label, p.textOrName), into(&t.LabelField, p.textOrName)
	p.options(options)
	if !p.atCommandEnd() {
		t.Fields = p.fieldList(p.fieldPattern)
	}
	p.options(options)
	t.Span = p.commandSpan()
	return t
}
