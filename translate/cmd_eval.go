package translate

import (
	"slices"

	"pplproxy/translate/syntax"
)

func init() {
	register(bindEval)
	registerResolver(func(r *resolution, e *syntax.Eval, after need) need {
		for _, assignment := range slices.Backward(e.Assignments) {
			after = r.through(assignment, after)
		}
		return after
	})
}

func bindEval(b *binder, e *syntax.Eval) {
	for _, assignment := range e.Assignments {
		b.refuseMetadataName(assignment.Name, "as the eval field")
		e := b.expr(assignment.Value)
		b.scope.openObjectsAround(assignment.Name.Text)
		b.appendField(assignment.Name.Text, e)
	}
}
