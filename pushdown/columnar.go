package pushdown

import (
	"slices"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/translate/plan"
)

const (
	// columnarShape reads hits from doc values, which spares the node its stored documents.
	columnarShape = "columnar"
	// mostColumns is where reading the document whole is as fast.
	mostColumns = 8
)

// markColumnar marks the searches whose fields are only grouped by, deduplicated by
// and aggregated. Those steps see no more of a field than its doc values hold: not
// the order of an array, nor whether one value stood in an array.
func markColumnar(n plan.Node) plan.Node {
	if aggregate, ok := n.(*plan.Aggregate); ok && readsOnlyColumns(n) &&
		!slices.ContainsFunc(aggregate.Measures, func(m plan.Measure) bool { return !m.Fn.AnyOrder || m.Fn.Name == "values" || m.Where != nil }) {
		if input := asColumnar(aggregate.Input); input != nil {
			return withInput(n, input)
		}
	}
	if _, ok := n.(unfinished); ok {
		return n
	}
	return plan.MapInputs(n, markColumnar)
}

func asColumnar(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *search:
		if len(n.computed) == 0 && !n.limited() {
			marked := *n
			marked.columnar = true
			return &marked
		}
	case *deduplication:
		if s, ok := asColumnar(n.search).(*search); ok && readsOnlyColumns(n.step) {
			marked := *n
			marked.search = s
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

// columns returns the doc values of all stored columns with their guards, if a
// search may be read from them.
func (p *planner) columns(s *search) (columns []schema.DocValues, guards []guard, ok bool) {
	if !s.columnar || !p.allows(columnarShape) || !p.allows(expensiveQueries) || len(s.stored) > mostColumns {
		return nil, nil, false
	}
	for _, column := range s.stored {
		key, ok := p.fieldKey(s, column)
		if !ok || s.asWritten[column] || s.field(column).IsInferred() || strings.Contains(key.path, "*") {
			return nil, nil, false
		}
		columns, guards = append(columns, schema.DocValues{Path: key.path, Type: column.Of}), append(guards, key.guards...)
	}
	return columns, guards, true
}
