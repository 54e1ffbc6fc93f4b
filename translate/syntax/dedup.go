package syntax

func init() { register("dedup", parseDedup) }

// Dedup is `dedup [count] field, ... [keepempty=] [consecutive=] [order by key, ...]`.
type Dedup struct {
	Span
	Count                  int
	Fields                 []*FieldRef
	KeepEmpty, Consecutive bool
	OrderBy                []SortKey
}

func parseDedup(p *parser) Command {
	d := &Dedup{Count: 1}
	start := p.pos
	if p.atCount() {
		if d.Count = p.count(); d.Count == 0 {
			p.failAt(p.spanFrom(start), "Number of duplicate events must be greater than 0")
		}
	}
	options := optionSet{"keepempty": into(&d.KeepEmpty, p.boolean), "consecutive": into(&d.Consecutive, p.boolean)}
	orderBy := func() bool { return p.acceptWord("order") && p.acceptWord("by") }
	p.options(options)
	d.Fields = []*FieldRef{p.field()}
	for p.accept(",") || (p.atName() && !p.atOption() && !p.peek(orderBy)) {
		d.Fields = append(d.Fields, p.field())
	}
	p.options(options)
	if p.try(orderBy) {
		d.OrderBy = commaSeparated(p, p.sortKey)
		p.options(options)
	}
	d.Span = p.commandSpan()
	return d
}
