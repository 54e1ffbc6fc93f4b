package syntax

import (
	"regexp"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// The calls that only SQL's parser writes.
const (
	// CaseOf takes a value, pairs of a candidate and a result, and perhaps a default.
	CaseOf = "case of"
	// NotDistinct is an equality for which null equals null.
	NotDistinct = "<=>"
)

func (p *sqlParser) expr() Expr { return p.exprAbove(0) }

func (p *sqlParser) valueExpr() Expr { return p.exprAbove(powerCompare) }

func (p *sqlParser) exprAbove(floor int) Expr {
	if !p.descend() {
		return &Literal{}
	}
	defer p.ascend()
	start := p.pos
	left := p.prefixExpr()
	for {
		name, length, power := p.peekOperator()
		if power <= floor {
			return left
		}
		p.advance(length)
		left = p.infixExpr(start, left, name, power)
	}
}

// spacedOperator is a comparison with blanks in it, which the plugin takes.
var spacedOperator = regexp.MustCompile(`^(?:[<>!] +=|< +>)`)

func (p *sqlParser) peekOperator() (name string, length, power int) {
	switch {
	case p.at("||"):
		return "concat", len("||"), powerAdd
	case p.at(NotDistinct):
		return NotDistinct, len(NotDistinct), powerCompare
	case p.atWord("contains"):
		return "", 0, 0
	case p.at("< "), p.at("> "), p.at("! "):
		if found := spacedOperator.FindString(p.rest()); found != "" {
			return strings.ReplaceAll(strings.ReplaceAll(found, " ", ""), "<>", "!="), len(found), powerCompare
		}
	}
	return p.parser.peekOperator()
}

func (p *sqlParser) infixExpr(start int, left Expr, name string, power int) Expr {
	switch name {
	case "not":
		name = p.expectKeyword("in", "between", "like", "ilike", "regexp")
		return p.call(start, "not", p.infixExpr(start, left, name, power))
	case "is":
		return p.isExpr(start, left)
	case "between":
		low := p.valueExpr()
		p.expectKeyword("and")
		return p.call(start, name, left, low, p.valueExpr())
	case "in":
		return p.inExpr(start, left)
	case "like", "ilike":
		args := []Expr{left, p.valueExpr()}
		if p.acceptWord("escape") {
			args = append(args, p.valueExpr())
		}
		return p.call(start, "like", args...)
	}
	if power == powerCompare && p.atQuantifier() {
		return p.quantified(start, left, name)
	}
	right := p.exprAbove(power)
	if field, ok := left.(*FieldRef); ok && name == "=" && searchIn(right, field) {
		right.(*Call).Span = p.spanFrom(start)
		return right
	}
	return p.call(start, name, left, right)
}

func (p *sqlParser) isExpr(start int, left Expr) Expr {
	negated := p.acceptWord("not")
	var test Expr
	switch word := p.expectKeyword("null", "missing", "true", "false", "distinct"); {
	case word == "distinct":
		p.expectKeyword("from")
		test = p.call(start, NotDistinct, left, p.valueExpr())
		negated = !negated
	case word == "true" || word == "false":
		test = p.call(start, NotDistinct, left, &Literal{Value: value.OfBool(word == "true")})
	case negated:
		return p.call(start, "isnotnull", left)
	default:
		return p.call(start, "isnull", left)
	}
	if negated {
		return p.call(start, "not", test)
	}
	return test
}

func (p *sqlParser) atQuantifier() bool {
	return p.peek(func() bool {
		_, ok := p.acceptOneOf("any", "some", "all")
		return ok && p.accept("(") && p.atQuery()
	})
}

// quantified reads the two comparisons with ANY or ALL that are IN and NOT IN.
func (p *sqlParser) quantified(start int, left Expr, operator string) Expr {
	at := p.nextSpan()
	all := p.expectKeyword("any", "some", "all") == "all"
	switch {
	case all && operator == "!=":
		return p.call(start, "not", p.inExpr(start, left))
	case all || operator != "=":
		p.fail(diag.At(at, diag.Unsupported, "only = ANY and <> ALL are supported").Hint("compare with MIN or MAX, or use EXISTS"))
	}
	return p.inExpr(start, left)
}

func (p *sqlParser) inExpr(start int, left ...Expr) Expr {
	p.expect("(")
	if p.atQuery() || len(left) > 1 {
		return p.subqueryExpr(start, &Subquery{In: left})
	}
	list := commaSeparated(p.parser, p.expr)
	if query := p.continuedQuery(list); query != nil {
		p.expect(")")
		return &Subquery{Span: p.spanFrom(start), In: left, Pipeline: pipelineOf(query)}
	}
	p.expect(")")
	return p.call(start, "in", append(left, list...)...)
}

// subqueryExpr reads what follows "(".
func (p *sqlParser) subqueryExpr(start int, s *Subquery) Expr {
	s.Pipeline = pipelineOf(p.subquery())
	p.expect(")")
	s.Span = p.spanFrom(start)
	return s
}

// continuedQuery reads on where a value turns out to be the first term of a query, as in ((SELECT 1) UNION (SELECT 2)).
func (p *sqlParser) continuedQuery(list []Expr) *Select {
	first, ok := list[0].(*Subquery)
	if !ok || len(list) > 1 || first.Exists || first.In != nil || !p.atRestOfQuery() {
		return nil
	}
	return p.restOfQuery(first.Pipeline.Commands[0].(*Select))
}

func (p *sqlParser) prefixExpr() Expr {
	start := p.pos
	if literal, ok := p.acceptLiteral(); ok {
		return literal
	}
	switch {
	case p.acceptWord("not"):
		return p.call(start, "not", p.exprAbove(powerNot))
	case p.accept("-"):
		return p.call(start, "-", &Literal{Value: value.OfInt(0)}, p.exprAbove(powerSign))
	case p.accept("+"):
		return p.exprAbove(powerSign)
	case p.accept("("):
		return p.parenthesised(start)
	case p.accept("{"):
		return p.escaped(start)
	case p.acceptWord("case"):
		return p.caseExpr(start)
	case p.try(func() bool { return p.acceptWord("exists") && p.accept("(") && (p.atQuery() || p.at("(")) }):
		return p.subqueryExpr(start, &Subquery{Exists: true})
	case p.atReserved():
		p.fail(diag.At(p.nextSpan(), diag.Syntax, "expected a value, a column or a function, found %s", p.describeNext()).
			Hint("if that is a column's name, put it in backticks"))
	case !p.atName():
		p.expected("a value, a column or a function")
	}
	return p.namedExpr()
}

// parenthesised reads what follows "(": a subquery, a group, or the left side of an IN of several columns.
func (p *sqlParser) parenthesised(start int) Expr {
	if p.atQuery() {
		return p.subqueryExpr(start, &Subquery{})
	}
	items := commaSeparated(p.parser, p.expr)
	if query := p.continuedQuery(items); query != nil {
		items[0] = &Subquery{Span: p.spanFrom(start), Pipeline: pipelineOf(query)}
	}
	p.expect(")")
	if len(items) == 1 {
		return items[0]
	}
	negated := p.acceptWord("not")
	p.expectKeyword("in")
	if negated {
		return p.call(start, "not", p.inExpr(start, items...))
	}
	return p.inExpr(start, items...)
}

var escapedTypes = map[string]string{"d": "date", "t": "time", "ts": "timestamp", "date": "date", "time": "time", "timestamp": "timestamp"}

// escaped reads what drivers write in braces: {d '2024-01-31'} or {fn lower(a)}.
func (p *sqlParser) escaped(start int) Expr {
	if p.acceptWord("fn") {
		defer p.expect("}")
		return p.expr()
	}
	name := escapedTypes[p.expectKeyword("d", "t", "ts", "date", "time", "timestamp")]
	text := p.textLiteral()
	p.expect("}")
	return p.call(start, name, text)
}

func (p *sqlParser) caseExpr(start int) Expr {
	name := "case"
	var args []Expr
	if !p.atWord("when") {
		name = CaseOf
		args = append(args, p.expr())
	}
	for more := true; more; more = p.atWord("when") {
		p.expectKeyword("when")
		args = append(args, p.expr())
		p.expectKeyword("then")
		args = append(args, p.expr())
	}
	if p.acceptWord("else") {
		args = append(args, p.expr())
	}
	p.expectKeyword("end")
	return p.call(start, name, args...)
}
