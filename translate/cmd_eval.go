package translate

import "pplproxy/translate/syntax"

func init() {
	register(bindEval)
	registerResolver(resolveEval)
}

func bindEval(b *binder, e *syntax.Eval) {
	b.scope.withIndex(func() {
		for _, assignment := range e.Assignments {
			if b.stopped() {
				return
			}
			name := assignment.Name.Text
			b.refuseMetadataName(assignment.Name, "as the eval field")
			b.scope.assignLast(name, b.compute(name, b.expr(assignment.Value)))
		}
	})
}

// resolveEval needs what each assignment reads, unless an earlier one defines it.
func resolveEval(r *resolution, e *syntax.Eval, after need) need {
	var read need
	defined := nameSet{}
	for _, assignment := range e.Assignments {
		reads := r.through(assignment, need{}).outside(defined)
		read.Names = append(read.Names, reads.Names...)
		read.Patterns = append(read.Patterns, reads.Patterns...)
		defined[assignment.Name.Text] = true
	}
	return after.outside(defined).plus(read)
}
