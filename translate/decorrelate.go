package translate

import (
	"slices"

	"pplproxy/plan"
)

// arrange rewrites a plan that reads no outer row so that nothing in it is done
// once per pair of rows, or sent to the cluster once per row.
func arrange(n plan.Node) plan.Node { return decorrelate(plan.SinkFilters(n)) }

// decorrelate turns the subqueries that only filter into semi and anti joins.
func decorrelate(n plan.Node) plan.Node {
	filter, ok := n.(*plan.Filter)
	if !ok || !plan.HasSubquery(filter) {
		return plan.MapInputs(plan.MapSubqueries(n, arrangeSubquery), decorrelate)
	}
	withSubquery, plain := plan.Partition(plan.Conjuncts(filter.Condition), func(e plan.Expr) bool { return plan.HasSubquery(e) })
	n = plan.Filtered(decorrelate(filter.Input), plain...)
	for _, condition := range withSubquery {
		if join, ok := asJoin(condition); ok {
			join.Left, n = n, join
		} else {
			n = plan.Filtered(n, plan.MapSubqueriesIn(condition, arrangeSubquery))
		}
	}
	return n
}

// asJoin returns the join, without its left side, that keeps the rows for which
// condition is true. `not in` is none, since one null makes it null for all rows.
func asJoin(condition plan.Expr) (*plan.Join, bool) {
	kind := plan.SemiJoin
	if args, negated := plan.AsCall(condition, "not"); negated {
		kind, condition = plan.AntiJoin, args[0]
	}
	subquery, ok := condition.(*plan.Subquery)
	if !ok || subquery.Kind == plan.Scalar || (subquery.Kind == plan.In && kind == plan.AntiJoin) {
		return nil, false
	}
	fixed, on, ok := splitCorrelated(plan.Inputs(subquery.Input)[0])
	if subquery.Kind == plan.In {
		on = append(on, subquery.Test)
	}
	if !ok || len(on) == 0 {
		return nil, false
	}
	return &plan.Join{Kind: kind, Right: arrange(fixed), On: plan.MapSubqueriesIn(plan.And(on...), arrangeSubquery)}, true
}

func arrangeSubquery(rows plan.Node) plan.Node {
	if len(plan.FreeColumns(rows)) == 0 {
		return arrange(rows)
	}
	return holdFixedParts(plan.SinkFilters(rows))
}

// holdFixedParts makes the parts of a correlated plan that read no outer row run
// once, and be looked up by the equalities that tie them to it.
func holdFixedParts(n plan.Node) plan.Node {
	fixed, correlated, ok := splitCorrelated(n)
	if !ok {
		return plan.MapInputs(plan.MapSubqueries(n, arrangeSubquery), holdFixedParts)
	}
	for i, condition := range correlated {
		correlated[i] = plan.MapSubqueriesIn(condition, arrangeSubquery)
	}
	held := &plan.Indexed{Input: arrange(fixed), Keys: plan.KeysOf(plan.And(correlated...), fixed.Columns())}
	return plan.Filtered(held, correlated...)
}

// splitCorrelated rewrites n as conditions over a plan that reads no outer row.
func splitCorrelated(n plan.Node) (fixed plan.Node, correlated []plan.Expr, ok bool) {
	if len(plan.FreeColumns(n)) == 0 {
		return n, nil, true
	}
	switch n.(type) {
	case *plan.Filter, *plan.Extend, *plan.Sort:
		if fixed, correlated, ok = splitCorrelated(plan.Inputs(n)[0]); !ok {
			return nil, nil, false
		}
	default:
		return nil, nil, false
	}
	if filter, ok := n.(*plan.Filter); ok {
		own, outer := plan.Partition(plan.Conjuncts(filter.Condition), plan.SetOf(fixed.Columns()).Covers)
		return plan.Filtered(fixed, own...), slices.Concat(correlated, outer), true
	}
	below := fixed
	fixed = plan.MapInputs(n, func(plan.Node) plan.Node { return below })
	return fixed, correlated, len(plan.FreeColumns(fixed)) == 0
}
