package syntax

func init() { register("eval", parseEval) }

// Eval is `eval name = expression, ...`.
type Eval struct {
	Span
	Assignments []Assignment
}

// Assignment is `name = expression`.
type Assignment struct {
	Name  Name
	Value Expr
}

func parseEval(p *parser) Command {
	assignments := commaSeparated(p, p.assignment)
	return &Eval{Span: p.commandSpan(), Assignments: assignments}
}

func (p *parser) assignment() Assignment {
	name := p.name()
	p.expect("=")
	return Assignment{Name: name, Value: p.expr()}
}
