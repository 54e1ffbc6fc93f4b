package syntax

import "pplproxy/internal/value"

func init() { register("fieldformat", parseFieldFormat) }

// parseFieldFormat reads `fieldformat name = ["prefix".]expression[."suffix"], ...` as an eval.
func parseFieldFormat(p *parser) Command {
	assignments := commaSeparated(p, func() Assignment {
		name := p.name()
		p.expect("=")
		return Assignment{Name: name, Value: p.dottedConcatenation()}
	})
	return &Eval{Span: p.commandSpan(), Assignments: assignments}
}

func (p *parser) dottedConcatenation() Expr {
	start := p.pos
	parts := []Expr{p.expr()}
	for p.accept(".") {
		parts = append(parts, p.expr())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	for i, part := range parts {
		parts[i] = &Call{Span: part.Where(), Name: "cast", Args: []Expr{part, &Literal{Value: value.OfString("string")}}}
	}
	return p.call(start, "concat", parts...)
}
