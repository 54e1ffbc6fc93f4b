package syntax

func init() { register("where", parseWhere) }

// Filter is `where condition`.
type Filter struct {
	Span
	Condition Expr
}

func parseWhere(p *parser) Command {
	condition := p.expr()
	return &Filter{Span: p.commandSpan(), Condition: condition}
}
