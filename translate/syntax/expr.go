package syntax

import "pplproxy/internal/value"

// Binding powers, from loose to tight.
const (
	powerOr = iota + 1
	powerXor
	powerAnd
	powerNot
	powerCompare
	powerAdd
	powerMultiply
	powerSign
)

var wordOperators = map[string]int{
	"or": powerOr, "xor": powerXor, "and": powerAnd,
	"like": powerCompare, "ilike": powerCompare, "regexp": powerCompare, "contains": powerCompare,
	"in": powerCompare, "between": powerCompare, "is": powerCompare, "not": powerCompare,
}

// symbolOperators has longer symbols before their prefixes.
var symbolOperators = []struct {
	symbol, name string
	power        int
}{
	{"==", "=", powerCompare}, {"!=", "!=", powerCompare}, {"<>", "!=", powerCompare},
	{"<=", "<=", powerCompare}, {">=", ">=", powerCompare}, {"=", "=", powerCompare},
	{"<", "<", powerCompare}, {">", ">", powerCompare}, {"+", "+", powerAdd}, {"-", "-", powerAdd},
	{"*", "*", powerMultiply}, {"/", "/", powerMultiply}, {"%", "%", powerMultiply},
}

// expr reads a whole expression.
func (p *parser) expr() Expr { return p.exprAbove(0) }

// valueExpr reads arithmetic, and stops before a comparison or `in`.
func (p *parser) valueExpr() Expr { return p.exprAbove(powerCompare) }

func (p *parser) exprAbove(floor int) Expr {
	if !p.descend() {
		return &Literal{}
	}
	defer p.ascend()
	start := p.pos
	return p.operators(start, p.prefixExpr(), floor)
}

// operators reads those that follow left and bind tighter than floor.
func (p *parser) operators(start int, left Expr, floor int) Expr {
	for {
		name, length, power := p.peekOperator()
		if power <= floor {
			return left
		}
		p.advance(length)
		left = p.infixExpr(start, left, name, power)
	}
}

func (p *parser) peekOperator() (name string, length, power int) {
	if word := p.peekWord(); word != "" {
		return word, len(word), wordOperators[word]
	}
	for _, operator := range symbolOperators {
		if p.at(operator.symbol) {
			return operator.name, len(operator.symbol), operator.power
		}
	}
	return "", 0, 0
}

func (p *parser) call(start int, name string, args ...Expr) *Call {
	return &Call{Span: p.spanFrom(start), Name: name, Args: args}
}

func (p *parser) infixExpr(start int, left Expr, name string, power int) Expr {
	switch name {
	case "not":
		name = p.expectOneOf("in", "between", "like", "ilike", "regexp", "contains")
		return p.call(start, "not", p.infixExpr(start, left, name, power))
	case "is":
		name = "isnull"
		if p.acceptWord("not") {
			name = "isnotnull"
		}
		p.expectOneOf("null")
		return p.call(start, name, left)
	case "between":
		low := p.valueExpr()
		p.expectOneOf("and")
		return p.call(start, name, left, low, p.valueExpr())
	case "in":
		return p.inExpr(start, left)
	}
	return p.call(start, name, left, p.exprAbove(power))
}

func (p *parser) inExpr(start int, left ...Expr) Expr {
	if p.at("[") || len(left) > 1 {
		pipeline := p.subsearch()
		return &Subquery{Span: p.spanFrom(start), In: left, Pipeline: pipeline}
	}
	p.expect("(")
	args := append(left, commaSeparated(p, p.valueExpr)...)
	p.expect(")")
	return p.call(start, "in", args...)
}

func (p *parser) prefixExpr() Expr {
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
	case p.at("["), p.try(func() bool { return p.acceptWord("exists") && p.at("[") }):
		exists := p.pos != start
		pipeline := p.subsearch()
		return &Subquery{Span: p.spanFrom(start), Exists: exists, Pipeline: pipeline}
	case !p.atName():
		p.expected("a value, a field or a function")
	}
	return p.namedExpr()
}

// parenthesised reads what follows "(": a group, or the left side of a
// several-column `in`.
func (p *parser) parenthesised(start int) Expr {
	items := commaSeparated(p, p.expr)
	p.expect(")")
	if len(items) == 1 {
		return items[0]
	}
	negated := p.acceptWord("not")
	p.expectOneOf("in")
	if negated {
		return p.call(start, "not", p.inExpr(start, items...))
	}
	return p.inExpr(start, items...)
}
