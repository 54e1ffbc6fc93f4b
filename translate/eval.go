package translate

import "pplproxy/translate/syntax"

func init() { register(bindEval) }

func bindEval(b *binder, e *syntax.Eval) {
	for _, assignment := range e.Assignments {
		b.assign(assignment.Name.Text, b.expr(assignment.Value))
	}
}
