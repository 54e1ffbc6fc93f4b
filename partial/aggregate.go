// Package partial splits a step into a part, which may run on each piece of its
// input, and a merge of the pieces' rows. The cache, several clusters and pushdown
// all split through it.
//
// Start reading at aggregate.go.
package partial

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Measures are some aggregate calls, split.
type Measures struct {
	// Parts are what to compute over each piece.
	Parts []plan.Measure

	// HoldsState is set if some part is an accumulator's state, which only the proxy can compute.
	HoldsState bool

	// merges group the pieces' rows. toStates and toResults do so for the accumulators' states.
	merges, toStates, toResults []plan.Measure
	// states turn the merges into the columns of Parts again, and results into those of the calls.
	states, results []plan.Assignment
}

// SplitMeasures returns false unless all of the measures merge exactly from parts that a cluster can compute.
func SplitMeasures(measures []plan.Measure) (*Measures, bool) {
	split, ok := splitWithStates(measures)
	return split, ok && !split.HoldsState
}

func splitWithStates(measures []plan.Measure) (*Measures, bool) {
	split := &Measures{}
	merged := func(name string, e plan.Expr, where plan.Expr) *plan.Column {
		split.merges = append(split.merges, plan.NewMeasure(name, where, e))
		return split.merges[len(split.merges)-1].Column
	}
	for _, m := range measures {
		part := func(name string) *plan.Column {
			split.Parts = append(split.Parts, plan.NewMeasure(name, m.Where, m.Args...))
			return split.Parts[len(split.Parts)-1].Column
		}
		var result plan.Expr
		switch by := m.Fn.MergedBy; {
		case by == "avg" && m.Args[0].Type().IsNumeric() && m.Column.Of == value.Double:
			// A sum of longs could overflow where their mean does not.
			mean, count := part(m.Fn.Name), part("count")
			weight := merged("sum", count, nil)
			result = arithmetic("/", merged("sum", arithmetic("*", mean, count), nil), weight)
			split.states = append(split.states, plan.Assignment{Column: mean, Value: result}, plan.Assignment{Column: count, Value: weight})
		case by != "" && by != "avg":
			// A piece with no rows has a null sum, which must not become the 0 of only nulls.
			state := part(m.Fn.Name)
			result = merged(by, state, plan.Predicate("isnotnull", state))
			if m.Fn.Name == "count" {
				none := plan.Branch{When: plan.Predicate("isnull", result), Then: plan.Constant(value.OfLong(0))}
				result = &plan.Case{Branches: []plan.Branch{none}, Else: result, Of: value.Long}
			}
			split.states = append(split.states, plan.Assignment{Column: state, Value: result})
		case m.Fn.HasState:
			result = split.byState(m)
		default:
			return nil, false
		}
		split.results = append(split.results, plan.Assignment{Column: m.Column, Value: result})
	}
	return split, true
}

// byState splits a measure into its accumulator's states, and returns the column of its result.
func (m *Measures) byState(whole plan.Measure) *plan.Column {
	state, merged, result := plan.NewColumn("state", value.Dynamic), plan.NewColumn("state", value.Dynamic), plan.NewColumn(whole.Fn.Name, whole.Column.Of)
	args := append([]plan.Expr{state}, whole.Args[1:]...)
	m.HoldsState = true
	m.Parts = append(m.Parts, plan.Measure{Column: state, Fn: whole.Fn.Staged(false, true), Args: whole.Args, Where: whole.Where})
	m.toStates = append(m.toStates, plan.Measure{Column: merged, Fn: whole.Fn.Staged(true, true), Args: args})
	m.toResults = append(m.toResults, plan.Measure{Column: result, Fn: whole.Fn.Staged(true, false), Args: args})
	m.states = append(m.states, plan.Assignment{Column: state, Value: merged})
	return result
}

func arithmetic(operator string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Fn: function.Named(operator), Args: args, Of: value.Double}
}

// Merge groups the pieces' rows by keys. Its columns are those of the keys and of the
// measures that were split.
func (m *Measures) Merge(pieces plan.Node, keys []plan.Assignment) plan.Node {
	return m.merge(pieces, keys, m.toResults, m.results)
}

func (m *Measures) merge(pieces plan.Node, keys []plan.Assignment, ofStates []plan.Measure, results []plan.Assignment) plan.Node {
	merged := &plan.Aggregate{Input: pieces, Keys: keys, Measures: slices.Concat(m.merges, ofStates)}
	keep := merged.Columns()[:len(keys):len(keys)]
	for _, result := range results {
		keep = append(keep, result.Column)
	}
	return &plan.Project{Input: &plan.Extend{Input: merged, Computed: results}, Keep: keep}
}

// SplitAggregate returns n's part, and what merges the rows of all pieces. The part is
// nil unless they merge exactly.
func SplitAggregate(n *plan.Aggregate) (part *plan.Aggregate, merge func(pieces plan.Node) plan.Node) {
	measures, ok := SplitMeasures(n.Measures)
	if !ok {
		return nil, nil
	}
	part = &plan.Aggregate{Input: n.Input, Measures: measures.Parts}
	var keys []plan.Assignment
	for _, key := range n.Keys {
		column := plan.NewColumn(key.Column.Name, key.Column.Of)
		part.Keys = append(part.Keys, plan.Assignment{Column: column, Value: key.Value})
		keys = append(keys, plan.Assignment{Column: key.Column, Value: column})
	}
	return part, func(pieces plan.Node) plan.Node { return measures.Merge(pieces, keys) }
}
