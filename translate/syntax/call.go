package syntax

import "pplproxy/internal/value"

// callForms read the arguments of calls that are more than a list of
// expressions. They are called after "(" and stop before ")".
var callForms = map[string]func(*parser) []Expr{}

func registerCallForm(read func(*parser) []Expr, names ...string) {
	for _, name := range names {
		callForms[name] = read
	}
}

// namedExpr reads what starts with a name: a call, a typed literal or a field.
func (p *parser) namedExpr() Expr {
	start, word := p.pos, p.peekWord()
	field := p.field()
	switch {
	case word == "interval" && p.atIntervalAmount():
		amount := p.valueExpr()
		return p.call(start, word, amount, p.wordLiteral("a time unit"))
	case word != "" && p.accept("("):
		read, ok := callForms[word]
		if !ok {
			read = (*parser).arguments
		}
		args := read(p)
		p.expect(")")
		return p.call(start, word, args...)
	case (word == "date" || word == "time" || word == "timestamp") && p.atString():
		return p.call(start, word, &Literal{Value: value.OfString(p.text())})
	}
	return field
}

// atIntervalAmount tells `interval 1 day` from a field called interval.
func (p *parser) atIntervalAmount() bool {
	return p.at("(") || p.peek(func() bool {
		if _, ok := p.acceptLiteral(); !ok {
			p.accept("-")
			p.field()
			if p.at("(") {
				return true
			}
		}
		_, isUnit := value.ParseUnit(p.peekWord())
		_, _, power := p.peekOperator()
		return isUnit || power == powerMultiply
	})
}

func (p *parser) arguments() []Expr {
	if p.at(")") || p.try(func() bool { return p.accept("*") && p.at(")") }) {
		return nil
	}
	return commaSeparated(p, p.argument)
}

func (p *parser) argument() Expr {
	start := p.pos
	var params []string
	isLambda := p.try(func() bool {
		grouped := p.accept("(")
		for p.atName() {
			params = append(params, p.name().Text)
			if !grouped || !p.accept(",") {
				break
			}
		}
		return (!grouped || p.accept(")")) && p.accept("->")
	})
	if !isLambda {
		return p.expr()
	}
	body := p.expr()
	return &Lambda{Span: p.spanFrom(start), Params: params, Body: body}
}
