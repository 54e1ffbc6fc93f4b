package syntax

import (
	"math"
	"slices"

	"pplproxy/internal/diag"
)

// Select is one query of SQL. A UNION is a Select of * from a Combined.
type Select struct {
	Span
	Distinct bool
	Items    []SelectItem
	// From is a *Table, a *Joined, a *Combined, a *Select that is ordered or limited again, or nil.
	From      Command
	Condition Expr
	GroupBy   []Expr
	Having    Expr
	OrderBy   []OrderKey
	// Limit is nil without one.
	Limit  *int
	Offset int
}

// SelectItem is a column of the result, or a *Star. Text is the value as it was typed.
type SelectItem struct {
	Value Expr
	Text  string
	Alias string
}

// Star is `*`, or `name.*` for the columns of a table or the members of an object.
type Star struct {
	Span
	Of string
}

// Ordinal is a number in GROUP BY or ORDER BY. It stands for an item, counted from 1.
type Ordinal struct {
	Span
	Number int
}

// OrderKey is `value [ASC | DESC] [NULLS FIRST | NULLS LAST]`.
type OrderKey struct {
	Value      Expr
	Descending bool
	NullsFirst bool
}

// Combined is `left UNION | INTERSECT | EXCEPT [ALL] right`. Operator is in lower case.
type Combined struct {
	Span
	Operator    string
	All         bool
	Left, Right *Select
}

// commonTable is one table of a WITH clause.
type commonTable struct {
	name    string
	columns []string
	query   *Select
	// subqueries counts it and those in it. Each use of it is a copy in the plan.
	subqueries int
}

func (p *sqlParser) atQuery() bool { return p.atWord("select", "with") }

func (p *sqlParser) query() *Select {
	if !p.descend() {
		return &Select{}
	}
	defer p.ascend()
	defer func(outer []commonTable) { p.common = outer }(p.common)
	if p.acceptWord("with") {
		if p.atWord("recursive") {
			p.unsupported(p.nextSpan(), "WITH RECURSIVE")
		}
		for more := true; more; more = p.accept(",") {
			p.common = append(slices.Clip(p.common), p.commonTable())
		}
	}
	return p.restOfQuery(p.queryTerm())
}

func (p *sqlParser) commonTable() commonTable {
	table := commonTable{name: p.nameOrString().Text, columns: p.columnNames()}
	p.expectKeyword("as")
	p.expect("(")
	before := p.subsearches
	table.query = p.subquery()
	table.subqueries = p.subsearches - before
	p.subsearches = before
	p.expect(")")
	return table
}

// columnNames reads an optional `(a, b)`.
func (p *sqlParser) columnNames() []string {
	if !p.accept("(") {
		return nil
	}
	defer p.expect(")")
	return commaSeparated(p.parser, func() string { return p.nameOrString().Text })
}

func (p *sqlParser) subquery() *Select {
	p.countSubqueries(1)
	return p.query()
}

func (p *sqlParser) countSubqueries(more int) {
	if p.subsearches += more; p.subsearches > p.limits.Subsearches {
		p.fail(diag.At(p.nextSpan(), diag.LimitExceeded, "the query has more than %d subqueries", p.limits.Subsearches))
	}
}

// atRestOfQuery is true for what may follow a query in parentheses, and no value or table.
func (p *sqlParser) atRestOfQuery() bool {
	return p.atWord("union", "intersect", "except", "minus", "order", "limit")
}

// restOfQuery reads the set operators after a first term, and the order and limit of the whole.
func (p *sqlParser) restOfQuery(first *Select) *Select {
	s := p.intersections(first)
	for p.atWord("union", "except", "minus") {
		s = p.combined(s, func() *Select { return p.intersections(p.queryTerm()) })
	}
	if p.atWord("order", "limit", "offset", "fetch") && (s.OrderBy != nil || s.Limit != nil) {
		s = allOf(s)
	}
	if p.atWord("order") {
		s.OrderBy = p.orderBy(p.valueOrOrdinal)
	}
	p.limit(s)
	s.Span = p.spanFrom(s.Start)
	return s
}

func (p *sqlParser) intersections(s *Select) *Select {
	for p.atWord("intersect") {
		s = p.combined(s, p.queryTerm)
	}
	return s
}

func (p *sqlParser) combined(left *Select, right func() *Select) *Select {
	c := &Combined{Left: left, Operator: p.expectKeyword("union", "intersect", "except", "minus")}
	if c.Operator == "minus" {
		c.Operator = "except"
	}
	quantifier, _ := p.acceptOneOf("all", "distinct")
	c.All = quantifier == "all"
	p.countSubqueries(1)
	c.Right = right()
	c.Span = p.spanFrom(left.Start)
	return allOf(c)
}

func allOf(from Command) *Select {
	return &Select{Span: from.Where(), Items: []SelectItem{{Value: &Star{Span: from.Where()}}}, From: from}
}

func (p *sqlParser) queryTerm() *Select {
	if p.accept("(") {
		defer p.expect(")")
		return p.query()
	}
	start, s := p.pos, &Select{}
	p.expectKeyword("select")
	quantifier, _ := p.acceptOneOf("all", "distinct")
	s.Distinct = quantifier == "distinct"
	s.Items = commaSeparated(p.parser, p.selectItem)
	if p.acceptWord("from") {
		s.From = p.from()
	}
	if p.acceptWord("where") {
		s.Condition = p.expr()
	}
	if p.acceptWord("group") {
		p.expectKeyword("by")
		s.GroupBy = commaSeparated(p.parser, p.valueOrOrdinal)
	}
	if p.acceptWord("having") {
		s.Having = p.expr()
	}
	s.Span = p.spanFrom(start)
	return s
}

func (p *sqlParser) selectItem() SelectItem {
	start := p.pos
	if p.accept("*") {
		return SelectItem{Value: &Star{Span: p.spanFrom(start)}}
	}
	item := SelectItem{Value: p.expr()}
	item.Text = p.src[start:max(start, p.end)]
	if _, isStar := item.Value.(*Star); !isStar {
		item.Alias = p.alias().Text
	}
	return item
}

func (p *sqlParser) valueOrOrdinal() Expr {
	isNumber := isDigit(p.peekRune())
	e := p.expr()
	if literal, ok := e.(*Literal); ok && isNumber && literal.Value.Kind().IsInteger() {
		return &Ordinal{Span: literal.Span, Number: int(literal.Value.Long())}
	}
	return e
}

func (p *sqlParser) orderBy(value func() Expr) []OrderKey {
	p.expectKeyword("order")
	p.expectKeyword("by")
	return commaSeparated(p.parser, func() OrderKey {
		key := OrderKey{Value: value()}
		direction, _ := p.acceptOneOf("asc", "desc")
		key.Descending = direction == "desc"
		key.NullsFirst = !key.Descending
		if p.acceptWord("nulls") {
			key.NullsFirst = p.expectKeyword("first", "last") == "first"
		}
		return key
	})
}

// limit reads `LIMIT [offset,] count [OFFSET offset]`, or `[OFFSET offset ROWS] [FETCH FIRST count ROWS ONLY]`.
func (p *sqlParser) limit(s *Select) {
	if p.acceptWord("limit") {
		s.Limit = new(p.rowCount())
		if p.accept(",") {
			s.Offset = *s.Limit
			s.Limit = new(p.rowCount())
		} else if p.acceptWord("offset") {
			s.Offset = p.rowCount()
		}
		return
	}
	if p.acceptWord("offset") {
		s.Offset = p.rowCount()
		s.Limit = new(math.MaxInt32 - s.Offset)
		p.acceptOneOf("rows", "row")
	}
	if p.acceptWord("fetch") {
		p.expectKeyword("first", "next")
		s.Limit = new(p.rowCount())
		p.expectKeyword("rows", "row")
		p.expectKeyword("only")
	}
}
