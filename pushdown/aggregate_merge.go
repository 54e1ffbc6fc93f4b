package pushdown

import (
	"pplproxy/partial"
	"pplproxy/plan"
)

// MergedGroups adds up the fine groups of each label. A row with several values in a
// spanned field could be counted twice under one label, so such data is not merged.
type MergedGroups struct {
	// fine's first measures count a group's rows, and then the values of each spanned field.
	Fine    *Aggregation
	Spanned int
	// Merge returns the plan that does so, given one that reads fine.
	Merge func(groups plan.Node) plan.Node
}

func (m *MergedGroups) String() string { return m.Fine.String() }

// merged returns the plan of mergedGroups, if every measure allows it.
func (split *spanSplit) merged(logical *plan.Aggregate, labels []plan.Assignment, condition plan.Expr) plan.Node {
	measures, ok := partial.SplitMeasures(logical.Measures)
	if !ok {
		return nil
	}
	fine := &plan.Aggregate{Input: split.search, Keys: split.fine, Measures: []plan.Measure{plan.NewMeasure("count", nil)}}
	for _, field := range split.spanned {
		fine.Measures = append(fine.Measures, plan.NewMeasure("count", nil, field))
	}
	fine.Measures = append(fine.Measures, measures.Parts...)
	pushed, ok := aggregateIntoSearch(split.planner, fine).(*Aggregation)
	if !ok {
		return nil
	}
	merge := func(groups plan.Node) plan.Node {
		return measures.Merge(&plan.Filter{Input: groups, Condition: condition}, labels)
	}
	return split.planner.fetch(&MergedGroups{Fine: pushed, Spanned: len(split.spanned), Merge: merge}, logical, logical.Columns())
}
