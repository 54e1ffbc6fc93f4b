package syntax

func init() { register("diff", parseDiff) }

// Diff is `diff condition [by field, ...] [patterns=field] [limit=n]`.
type Diff struct {
	Span
	Condition Expr
	By        []*FieldRef
	Patterns  *FieldRef
	Limit     int
}

func parseDiff(p *parser) Command {
	d := &Diff{Limit: 20, Condition: p.expr()}
	options := optionSet{"patterns": into(&d.Patterns, p.fieldOrString), "limit": func() { d.Limit = p.positiveCount("the limit") }}
	p.options(options)
	if p.acceptWord("by") {
		d.By = p.fieldList(p.field)
	}
	p.options(options)
	d.Span = p.commandSpan()
	return d
}
