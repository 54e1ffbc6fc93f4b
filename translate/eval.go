package translate

import "pplproxy/translate/syntax"

func init() { register(bindEval) }

func bindEval(b *binder, e *syntax.Eval) {
	for _, assignment := range e.Assignments {
		b.refuseMetadataName(assignment.Name, "as the eval field")
		e := b.expr(assignment.Value)
		b.scope.openObjectsAround(assignment.Name.Text)
		b.assign(assignment.Name.Text, e)
	}
}
