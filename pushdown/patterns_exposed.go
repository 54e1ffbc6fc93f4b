package pushdown

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/pattern"
	"pplproxy/plan"
)

// OverMaskedLineCounts returns a logical plan that means what n does and reads a
// plan.MaskedLineCounts, or nil unless n only counts and samples lines by their pattern.
// Unlike n's samples, the map's rows for several indices can be merged.
func OverMaskedLineCounts(n *plan.Aggregate) plan.Node {
	p := &Planner{Options: Options{Without: Features{AllPushdown: true}}}
	if counted := countLabels(p, n); counted != nil {
		return counted
	}
	keys := plan.Operands(&plan.Aggregate{Keys: n.Keys})
	for i, key := range keys {
		args, ok := plan.AsCall(definition(n.Input, key), function.PatternOf)
		if !ok {
			continue
		}
		samples, ok := countsAndSamples(n, key, func(e plan.Expr) bool { return e == args[0] })
		if !ok {
			return nil
		}
		return p.groupByPattern(n, i, streamingCounts(n.Input, slices.Delete(keys, i, i+1), args, samples), pattern.Tuning{})
	}
	return nil
}

// streamingCounts is the map for a call of function.PatternOf with args.
func streamingCounts(input plan.Node, keys, args []plan.Expr, samples int) *plan.MaskedLineCounts {
	constants := plan.SiteOf(args, args[0].Type()).Constants
	sequences := plan.NewMaskedLineCounts(input, keys, args[0], constants[1].Text(), samples)
	sequences.Expression = constants[2].Text()
	return sequences
}

// definition returns what the step just below computes e from, or else e.
func definition(below plan.Node, e plan.Expr) plan.Expr {
	if extend, ok := below.(*plan.Extend); ok {
		for _, a := range extend.Computed {
			if a.Column == e {
				return a.Value
			}
		}
	}
	return e
}
