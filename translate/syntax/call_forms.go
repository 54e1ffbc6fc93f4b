package syntax

func init() {
	registerCallForm(caseArguments, "case")
	registerCallForm(castArguments, "cast")
	registerCallForm(positionArguments, "position")
	registerCallForm(extractArguments, "extract")
	registerCallForm(keywordThenArguments("a time unit"), "timestampadd", "timestampdiff")
	registerCallForm(keywordThenArguments("date, time or timestamp"), "get_format")
}

// caseArguments reads pairs of a condition and a value. An else adds a last, odd one.
func caseArguments(p *parser) []Expr {
	var args []Expr
	for more := true; more; more = p.accept(",") && p.peekWord() != "else" {
		args = append(args, p.expr())
		p.expect(",")
		args = append(args, p.expr())
	}
	if p.acceptWord("else") {
		args = append(args, p.expr())
	}
	return args
}

func castArguments(p *parser) []Expr {
	operand := p.expr()
	p.expectOneOf("as")
	return []Expr{operand, p.wordLiteral("a type")}
}

func positionArguments(p *parser) []Expr {
	sought := p.valueExpr()
	if !p.accept(",") {
		p.expectOneOf("in")
	}
	return []Expr{sought, p.expr()}
}

func extractArguments(p *parser) []Expr {
	part := p.wordLiteral("a part of a date or time")
	p.expectOneOf("from")
	return []Expr{part, p.expr()}
}

// keywordThenArguments reads calls whose first argument is a bare or quoted keyword.
func keywordThenArguments(what string) func(*parser) []Expr {
	return func(p *parser) []Expr {
		if p.atString() {
			return p.arguments()
		}
		keyword := p.wordLiteral(what)
		p.expect(",")
		return append([]Expr{keyword}, p.arguments()...)
	}
}
