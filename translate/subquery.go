package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { registerExpr(bindSubquery) }

func bindSubquery(b *binder, s *syntax.Subquery) plan.Expr {
	inner := b.empty()
	inner.outer = b
	inner.pipeline(s.Pipeline)
	rows := &plan.Project{Input: inner.node}
	if !b.SQL && (s.Exists || s.In != nil) {
		rows.Input = cutUncorrelated(inner.node, b.Env.Settings.SubsearchMaxOut)
	}
	if s.Exists {
		return &plan.Subquery{Kind: plan.Exists, Input: rows, Of: value.Boolean}
	}
	for _, f := range inner.scope.visible() {
		rows.Keep = append(rows.Keep, f.column)
	}
	if wanted := max(len(s.In), 1); len(rows.Keep) != wanted {
		err := diag.At(s.Span, diag.Semantic, "the subquery must return %d column(s), but it returns %d", wanted, len(rows.Keep))
		if !b.SQL {
			err = err.Hint("end it with a fields command")
		}
		b.fail(err)
		return plan.Constant(value.Null)
	}
	if s.In == nil {
		return b.reportAs(&plan.Subquery{Kind: plan.Scalar, Input: rows, Of: rows.Keep[0].Of}, b.reported(rows.Keep[0]))
	}
	equalities := make([]plan.Expr, len(s.In))
	for i, e := range s.In {
		equalities[i] = b.compare(s, "=", b.expr(e), rows.Keep[i])
	}
	return &plan.Subquery{Kind: plan.In, Input: rows, Test: plan.And(equalities...), Of: value.Boolean}
}

// cutUncorrelated limits the rows that a subquery reads before it compares them
// with the outer row.
func cutUncorrelated(n plan.Node, count int) plan.Node {
	if count <= 0 {
		return n
	}
	filter, isFilter := n.(*plan.Filter)
	if len(plan.FreeColumns(n)) == 0 || (isFilter && len(plan.FreeColumns(filter.Input)) == 0) {
		fixed, correlated, _ := splitCorrelated(n)
		return plan.Filtered(cut(fixed, count, "plugins.ppl.subsearch.maxout"), correlated...)
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return cutUncorrelated(input, count) })
}
