package pushdown

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// mostGroupReads bounds the aggregations that stand in for one stream of all rows.
const mostGroupReads = 32

// binsWithinGroups returns how many steps there are up to an aggregate that keeps the
// window's groups apart and bins by their measures, or 0 if there is none.
func (w *windowed) binsWithinGroups() int {
	bins := false
	for i, step := range w.steps {
		switch step := step.(type) {
		case *plan.Filter:
		case *plan.Extend:
			bins = bins || slices.ContainsFunc(step.Computed, func(computed plan.Assignment) bool {
				_, ok := plan.AsCall(computed.Value, "$bin_from")
				return ok
			})
		case *plan.Aggregate:
			isMerged := func(key plan.Expr) bool {
				return !slices.ContainsFunc(step.Keys, func(kept plan.Assignment) bool { return kept.Value == key })
			}
			if !bins || slices.ContainsFunc(w.window.Keys, isMerged) {
				return 0
			}
			return i + 1
		default:
			return 0
		}
	}
	return 0
}

// keyedPlan is the whole plan for a window with keys. Where it can, it aggregates each
// group by itself, with its measures as constants. That is safe if no row is in two groups.
func (r *windowReader) keyedPlan(ctx context.Context, run plan.Runner) (plan.Node, error) {
	steps := r.binsWithinGroups()
	if steps == 0 {
		return r.annotated(), nil
	}
	groups, err := r.fewDisjointGroups(ctx, run)
	if err != nil || len(groups) == 0 {
		return r.annotated(), err
	}
	aggregate := r.steps[steps-1].(*plan.Aggregate)
	union := &plan.Union{Output: aggregate.Columns()}
	for _, group := range groups {
		var conditions []plan.Expr
		for i, key := range r.window.Keys {
			if group[i].IsNull() {
				conditions = append(conditions, plan.Predicate("isnull", key))
			} else {
				conditions = append(conditions, plan.Predicate("=", key, &plan.Literal{Value: group[i], Of: key.Type()}))
			}
		}
		rows := &plan.Filter{Input: r.search.logical, Condition: plan.And(conditions...)}
		arm := r.withConstants(r.planner.Env, rows, r.steps[:steps], group[len(r.window.Keys):])
		union.Arms = append(union.Arms, plan.Arm{Input: arm, Values: plan.Exprs(union.Output)})
	}
	sorted := &plan.Sort{Input: union}
	for _, key := range aggregate.Keys {
		sorted.Keys = append(sorted.Keys, plan.SortKey{Value: key.Column})
	}
	return stacked(sorted, r.steps[steps:]), nil
}

// fewDisjointGroups returns the keys and measures of each group, or nothing if there
// are too many or if a multi-valued key puts a row into several.
func (r *windowReader) fewDisjointGroups(ctx context.Context, run plan.Runner) ([]value.Row, error) {
	count := plan.NewMeasure("count", nil)
	counted := *r.window
	counted.Measures = append(slices.Clip(counted.Measures), count)
	groups, err := r.all(ctx, run, &plan.Limit{Input: counted.Over(r.search.logical, nil).Groups, Count: mostGroupReads + 1})
	if err != nil || len(groups) > mostGroupReads {
		return nil, err
	}
	total, err := r.all(ctx, run, &plan.Aggregate{Input: r.search.logical, Measures: []plan.Measure{count}})
	if err != nil {
		return nil, err
	}
	grouped := int64(0)
	for _, group := range groups {
		grouped += group[len(group)-1].Long()
	}
	if grouped != total[0][0].Long() {
		return nil, nil
	}
	return groups, nil
}
