package pushdown

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/pattern"
	"pplproxy/plan"
)

func init() {
	register(rule{name: NewFeature("countLabels", Rule), priority: -10}, countLabels)
	register(rule{name: NewFeature("countSimplePatterns", Rule), priority: -10}, countSimplePatterns)
}

// countLabels answers `patterns | stats count(), take(line) by patterns_field` in
// one pass. A label depends on the sequence alone, so the map has all it needs.
func countLabels(p *Planner, n *plan.Aggregate) plan.Node {
	labels, ok := n.Input.(*plan.Labels)
	if twice, isSearch := n.Input.(*LabelledSearch); isSearch {
		labels, ok = twice.Labels, true
	}
	if !ok || len(labels.Keys) > 0 || len(n.Keys) != 1 || n.Keys[0].Value != labels.Label {
		return nil
	}
	samples, ok := countsAndSamples(n, labels.Label, func(e plan.Expr) bool { return e == labels.Line })
	if !ok {
		return nil
	}
	return p.groupByPattern(n, 0, plan.NewMaskedLineCounts(labels.Input, nil, labels.Line, labels.Method, samples), labels.Tuning)
}

// countSimplePatterns groups by a streaming pattern with the map, which unlike a
// bucket aggregation masks each line once and keeps samples in row order.
func countSimplePatterns(p *Planner, n *plan.Aggregate) plan.Node {
	s, ok := n.Input.(*Search)
	if !ok {
		return nil
	}
	keys := plan.Operands(&plan.Aggregate{Keys: n.Keys})
	for i, key := range keys {
		args, ok := plan.AsCall(s.Inline(key), function.PatternOf)
		if !ok {
			continue
		}
		samples, ok := countsAndSamples(n, key, func(e plan.Expr) bool { return s.Inline(e) == args[0] })
		if !ok {
			return nil
		}
		sequences := streamingCounts(s, slices.Delete(keys, i, i+1), args, samples)
		if _, why := p.sequenceScript(s, sequences); why != "" {
			return p.decline(n, "%s", why)
		}
		return p.groupByPattern(n, i, sequences, pattern.Tuning{})
	}
	return nil
}

// countsAndSamples reports whether all measures count rows or take one number of
// lines, and returns that number.
func countsAndSamples(n *plan.Aggregate, label plan.Expr, isLine func(plan.Expr) bool) (samples int, ok bool) {
	for _, m := range n.Measures {
		switch {
		case m.Where != nil:
			return 0, false
		case m.Fn.Name == "count" && (len(m.Args) == 0 || m.Args[0] == label):
		case m.Fn.Name == "take" && isLine(m.Args[0]):
			size, err := function.TakeSize(plan.SiteOf(m.Args, m.Column.Of))
			if err != nil || (samples > 0 && size != samples) {
				return 0, false
			}
			samples = size
		default:
			return 0, false
		}
	}
	return samples, true
}

// groupByPattern returns the rows of n, whose key at an index is the pattern and
// whose other keys are those of sequences.
func (p *Planner) groupByPattern(n *plan.Aggregate, index int, sequences *plan.MaskedLineCounts, tuning pattern.Tuning) plan.Node {
	reduce := sequences.Reduce(tuning)
	reduce.Input, reduce.ByLabel = p.applyRules(sequences), true
	results := slices.Insert(reduce.Columns()[:len(reduce.Keys)], index, reduce.Pattern)
	sorted := &plan.Sort{Input: reduce}
	named := &plan.Extend{Input: sorted}
	for i, key := range n.Keys {
		sorted.Keys = append(sorted.Keys, plan.SortKey{Value: results[i]})
		named.Computed = append(named.Computed, plan.Assignment{Column: key.Column, Value: results[i]})
	}
	for _, m := range n.Measures {
		result := reduce.Total
		if m.Fn.Name == "take" {
			result = reduce.Lines
		}
		named.Computed = append(named.Computed, plan.Assignment{Column: m.Column, Value: result})
	}
	return named
}
