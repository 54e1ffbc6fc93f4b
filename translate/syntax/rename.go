package syntax

func init() { register("rename", parseRename) }

// Rename is `rename field as name, ...`, where both may hold wildcards.
type Rename struct {
	Span
	Pairs []Renaming
}

// Renaming is `field as name`.
type Renaming struct {
	From *FieldRef
	To   Name
}

func parseRename(p *parser) Command {
	r := &Rename{}
	for more := true; more; more = p.accept(",") || p.atName() || p.at("*") {
		pair := Renaming{From: p.fieldPattern()}
		if p.peek(func() bool { return p.acceptWord("as") && p.atString() }) {
			pair.To = p.alias()
		} else {
			p.expectOneOf("as")
			to := p.fieldPattern()
			pair.To = to.name()
		}
		r.Pairs = append(r.Pairs, pair)
	}
	r.Span = p.commandSpan()
	return r
}
