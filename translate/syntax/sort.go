package syntax

func init() { register("sort", parseSort) }

// Sort is `sort [count] key, ...`. A Count of 0 keeps every row.
type Sort struct {
	Span
	Count int
	Keys  []SortKey
}

// SortKey is `[+|-]field` or `field [asc|desc]`, where the field may stand in
// auto(), str(), num() or ip().
type SortKey struct {
	Field      *FieldRef
	As         string // "str", "num", "ip" or empty
	Descending bool
}

func parseSort(p *parser) Command {
	s := &Sort{}
	if p.atCount() {
		s.Count = p.count()
	}
	s.Keys = commaSeparated(p, p.sortKey)
	s.Span = p.commandSpan()
	return s
}

func (p *parser) sortKey() SortKey {
	start := p.pos
	key := SortKey{Descending: p.accept("-")}
	signed := key.Descending || p.accept("+")
	var cast string
	if p.try(func() bool { cast, _ = p.acceptOneOf("auto", "str", "num", "ip"); return cast != "" && p.accept("(") }) {
		key.Field = p.field()
		p.expect(")")
		if cast != "auto" {
			key.As = cast
		}
	} else {
		key.Field = p.field()
	}
	if direction, ok := p.acceptOneOf("asc", "a", "desc", "d"); ok {
		if signed {
			p.failAt(p.spanFrom(start), "a sort key takes a sign or a direction, not both")
		}
		key.Descending = direction[0] == 'd'
	}
	return key
}
