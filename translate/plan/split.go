package plan

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

// SplitAggregate returns n as a part, which may run on each piece of n's input, and
// what merges the rows of all pieces. The part is nil unless they merge exactly.
func SplitAggregate(n *Aggregate) (part *Aggregate, merge func(parts Node) Node) {
	part, merged, finish := &Aggregate{Input: n.Input}, Aggregate{}, Extend{}
	for _, key := range n.Keys {
		column := NewColumn(key.Column.Name, key.Column.Of)
		part.Keys = append(part.Keys, Assignment{Column: column, Value: key.Value})
		merged.Keys = append(merged.Keys, Assignment{Column: key.Column, Value: column})
	}
	add := func(m Measure, mergeBy string) *Column {
		part.Measures = append(part.Measures, m)
		// A part with no rows has a null sum, which must not become the 0 of only nulls.
		merged.Measures = append(merged.Measures, NewMeasure(mergeBy, Predicate("isnotnull", m.Column), m.Column))
		return merged.Measures[len(merged.Measures)-1].Column
	}
	for _, m := range n.Measures {
		var result Expr
		switch name := m.Fn.Name; {
		case name == "count" || name == "sum":
			result = add(NewMeasure(name, m.Where, m.Args...), "sum")
		case name == "min" || name == "max":
			result = add(NewMeasure(name, m.Where, m.Args...), name)
		case name == "avg" && m.Args[0].Type().IsNumeric():
			sum, count := add(NewMeasure("sum", m.Where, m.Args...), "sum"), add(NewMeasure("count", m.Where, m.Args...), "sum")
			result = &Call{Fn: function.Named("/"), Args: []Expr{&Convert{Value: sum, To: value.Double}, count}, Of: value.Double}
		default:
			return nil, nil
		}
		finish.Computed = append(finish.Computed, Assignment{Column: m.Column, Value: result})
	}
	return part, func(parts Node) Node {
		merged.Input, finish.Input = parts, &merged
		return &Project{Input: &finish, Keep: n.Columns()}
	}
}
