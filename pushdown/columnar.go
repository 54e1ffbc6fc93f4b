package pushdown

import (
	"slices"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// ColumnarScan reads hits from doc values, which spares the node its stored documents.
var ColumnarScan = NewFeature("columnar", Rule)

// mostColumns is where reading the document whole is as fast.
const mostColumns = 8

// markColumnar marks the searches whose fields are only grouped by, deduplicated by
// and aggregated. Those steps see no more of a field than its doc values hold: not
// the order of an array, nor whether one value stood in an array.
func markColumnar(n plan.Node) plan.Node {
	if aggregate, ok := n.(*plan.Aggregate); ok && readsOnlyColumns(n) &&
		!slices.ContainsFunc(aggregate.Measures, func(m plan.Measure) bool { return !m.Fn.AnyOrder || m.Fn.Name == "values" || m.Where != nil }) {
		if input := asColumnar(aggregate.Input); input != nil {
			return plan.WithInput(n, input)
		}
	}
	if _, ok := n.(unfinished); ok {
		return n
	}
	return plan.MapInputs(n, markColumnar)
}

func asColumnar(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *Search:
		if len(n.Computed) == 0 && !n.Limited() {
			marked := *n
			marked.Columnar = true
			return &marked
		}
	case *Deduplication:
		if s, ok := asColumnar(n.Search).(*Search); ok && readsOnlyColumns(n.Step) {
			marked := *n
			marked.Search = s
			return &marked
		}
	case *plan.Dedup, *plan.Project:
		if readsOnlyColumns(n) {
			return beneath(n, asColumnar)
		}
	}
	return nil
}

func readsOnlyColumns(n plan.Node) bool {
	return !slices.ContainsFunc(plan.Operands(n), func(e plan.Expr) bool {
		_, isColumn := e.(*plan.Column)
		return !isColumn
	})
}

// DocValueColumns returns the doc values of all stored columns with their guards, if a
// search may be read from them.
func (p *Planner) DocValueColumns(s *Search) (columns []schema.DocValues, guards []Guard, ok bool) {
	if !s.Columnar || !p.Allows(ColumnarScan) || len(s.Stored) > mostColumns {
		return nil, nil, false
	}
	for _, column := range s.Stored {
		key, ok := p.FieldKey(s, column)
		if !ok || s.Cells[column].Kind != schema.Stored || s.Field(column).IsInferred() || strings.Contains(key.Path, "*") {
			return nil, nil, false
		}
		columns, guards = append(columns, schema.DocValues{Path: key.Path, Type: column.Of}), append(guards, key.Guards...)
	}
	return columns, guards, true
}
