package syntax

import (
	"cmp"
	"slices"
	"strings"
)

// Table is index patterns, or a query in parentheses or from WITH. Of Source and Query, one is nil.
type Table struct {
	Span
	Source *Source
	Query  *Select
	// Name is what qualifies its columns: its alias, or else its own name.
	Name string
	// Columns, if given, rename those of Query.
	Columns []string
}

// Joined is two sides of FROM. Kind is inner, left, right or full. Without a condition every pair of rows matches.
type Joined struct {
	Span
	Kind        string
	Left, Right Command
	On          Expr
	Using       []*FieldRef
	Natural     bool
}

func (p *sqlParser) from() Command {
	start, from := p.pos, p.joins()
	for p.accept(",") {
		right := p.joins()
		from = &Joined{Span: p.spanFrom(start), Kind: "inner", Left: from, Right: right}
	}
	return from
}

func (p *sqlParser) joins() Command {
	start, from := p.pos, p.table()
	for p.atWord("join", "inner", "cross", "left", "right", "full", "natural") {
		j := &Joined{Kind: "inner", Left: from, Natural: p.acceptWord("natural")}
		if kind, ok := p.acceptOneOf("left", "right", "full"); ok {
			j.Kind = kind
			p.acceptWord("outer")
		} else {
			p.acceptOneOf("inner", "cross")
		}
		p.expectKeyword("join")
		j.Right = p.table()
		if !j.Natural {
			p.joinCondition(j)
		}
		j.Span = p.spanFrom(start)
		from = j
	}
	return from
}

func (p *sqlParser) joinCondition(j *Joined) {
	if p.acceptWord("on") {
		j.On = p.expr()
	} else if p.acceptWord("using") {
		p.expect("(")
		j.Using = commaSeparated(p.parser, func() *FieldRef { return p.nameOrString().ref() })
		p.expect(")")
	}
}

func (p *sqlParser) table() Command {
	start := p.pos
	if p.accept("(") {
		return p.tableInParentheses(start)
	}
	if p.atReserved() {
		p.expected("an index name")
	}
	name := p.indexName()
	t := &Table{Span: p.spanFrom(start)}
	if p.at("(") {
		p.unsupported(t.Span, "a table function")
	}
	alias := p.alias()
	t.Name = cmp.Or(alias.Text, name)
	for _, common := range slices.Backward(p.common) {
		if common.name == name {
			p.countSubqueries(common.subqueries)
			t.Query, t.Columns = common.query, common.columns
			return t
		}
	}
	t.Source = &Source{Span: t.Span, Indices: strings.Split(name, ","), Alias: alias}
	if slices.Contains(t.Source.Indices, "") {
		p.failAt(t.Span, "an index name cannot be empty")
	}
	return t
}

// tableInParentheses reads what follows "(": a query with its alias, or joins.
func (p *sqlParser) tableInParentheses(start int) Command {
	if !p.descend() {
		return &Table{}
	}
	defer p.ascend()
	t := &Table{}
	if p.atQuery() {
		t.Query = p.subquery()
	} else {
		inner := p.from()
		first, ok := inner.(*Table)
		if !ok || first.Name != "" {
			p.expect(")")
			return inner
		}
		if t.Query = first.Query; p.err == nil {
			t.Query = p.restOfQuery(first.Query)
		}
	}
	p.expect(")")
	t.Span = p.spanFrom(start)
	if t.Name = p.alias().Text; t.Name != "" {
		t.Columns = p.columnNames()
	}
	return t
}
