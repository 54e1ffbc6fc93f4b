package read

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// mostGroupReads bounds the aggregations that stand in for one stream of all rows.
const mostGroupReads = 32

// keyedPlan is the whole plan for a window with keys. Where it can, it aggregates each
// group by itself, with its measures as constants. That is safe if no row is in two groups.
func (r *windowReader) keyedPlan(ctx context.Context, run plan.Runner) (plan.Node, error) {
	steps := r.BinsWithinGroups()
	if steps == 0 {
		return r.Annotated(), nil
	}
	groups, err := r.fewDisjointGroups(ctx, run)
	if err != nil || len(groups) == 0 {
		return r.Annotated(), err
	}
	aggregate := r.Steps[steps-1].(*plan.Aggregate)
	union := &plan.Union{Output: aggregate.Columns()}
	for _, group := range groups {
		var conditions []plan.Expr
		for i, key := range r.Window.Keys {
			if group[i].IsNull() {
				conditions = append(conditions, plan.Predicate("isnull", key))
			} else {
				conditions = append(conditions, plan.Predicate("=", key, &plan.Literal{Value: group[i], Of: key.Type()}))
			}
		}
		rows := &plan.Filter{Input: r.search.Logical, Condition: plan.And(conditions...)}
		arm := r.WithConstants(r.planner.Env, rows, r.Steps[:steps], group[len(r.Window.Keys):])
		union.Arms = append(union.Arms, plan.Arm{Input: arm, Values: plan.Exprs(union.Output)})
	}
	sorted := &plan.Sort{Input: union}
	for _, key := range aggregate.Keys {
		sorted.Keys = append(sorted.Keys, plan.SortKey{Value: key.Column})
	}
	return pushdown.Stacked(sorted, r.Steps[steps:]), nil
}

// fewDisjointGroups returns the keys and measures of each group, or nothing if there
// are too many or if a multi-valued key puts a row into several.
func (r *windowReader) fewDisjointGroups(ctx context.Context, run plan.Runner) ([]value.Row, error) {
	count := plan.NewMeasure("count", nil)
	counted := *r.Window
	counted.Measures = append(slices.Clip(counted.Measures), count)
	groups, err := r.all(ctx, run, &plan.Limit{Input: counted.Over(r.search.Logical, nil).Groups, Count: mostGroupReads + 1})
	if err != nil || len(groups) > mostGroupReads {
		return nil, err
	}
	total, err := r.all(ctx, run, &plan.Aggregate{Input: r.search.Logical, Measures: []plan.Measure{count}})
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
