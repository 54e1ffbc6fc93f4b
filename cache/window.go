package cache

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Part returns the plan of one index's part. Its fingerprint stays the same while a
// time range slides, as long as the index lies wholly inside or outside the range.
// rowsOf runs the small plan that finds the index's first and last time.
func (s *Split) Part(index string, rowsOf func(plan.Node) ([]value.Row, error)) (plan.Node, error) {
	w := &window{rowsOf: rowsOf, extents: map[*plan.Column]value.Row{}}
	part := mapScan(s.part, func(scan *plan.Scan) { scan.Table, w.scan = scan.Table.Only(index), scan })
	part = w.widen(part)
	if w.outside {
		// The step still runs, since an aggregate over no rows has a row.
		part = plan.MapInputs(part, func(input plan.Node) plan.Node { return &plan.Values{Output: input.Columns()} })
	}
	return part, w.err
}

type window struct {
	scan    *plan.Scan
	rowsOf  func(plan.Node) ([]value.Row, error)
	extents map[*plan.Column]value.Row
	outside bool
	err     error
}

// widen replaces each bound that all of the index's times meet by the index's own
// extent, which also keeps out what is written beyond the bound meanwhile.
func (w *window) widen(n plan.Node) plan.Node {
	n = plan.MapInputs(n, w.widen)
	filter, ok := n.(*plan.Filter)
	if !ok {
		return n
	}
	conditions := plan.Conjuncts(filter.Condition)
	for i, condition := range conditions {
		bounds := plan.TimeBoundsOf(condition)
		if len(bounds) == 0 {
			continue
		}
		b, other := bounds[0], bounds[len(bounds)-1]
		extent := w.extent(b.Column)
		if extent == nil {
			continue
		}
		first, last := b.Admits(extent[0]) && other.Admits(extent[0]), b.Admits(extent[1]) && other.Admits(extent[1])
		misses := func(b plan.Bound) bool { return !b.Admits(extent[0]) && !b.Admits(extent[1]) }
		if extent[0].IsNull() || misses(b) || misses(other) {
			w.outside = true
		} else if first && last {
			conditions[i] = plan.And(plan.Predicate(">=", b.Column, plan.Constant(extent[0])), plan.Predicate("<=", b.Column, plan.Constant(extent[1])))
		}
	}
	return &plan.Filter{Input: filter.Input, Condition: plan.And(conditions...)}
}

// extent returns the least and greatest value of a stored column, or nil.
func (w *window) extent(column *plan.Column) value.Row {
	i := slices.IndexFunc(w.scan.Fields, func(f plan.ScanField) bool { return f.Column == column })
	if i < 0 || w.err != nil || w.extents[column] != nil {
		return w.extents[column]
	}
	var rows []value.Row
	rows, w.err = w.rowsOf(&plan.Aggregate{
		Input:    &plan.Scan{Table: w.scan.Table, Fields: w.scan.Fields[i : i+1]},
		Measures: []plan.Measure{plan.NewMeasure("min", nil, column), plan.NewMeasure("max", nil, column)},
	})
	if w.err == nil {
		w.extents[column] = rows[0]
	}
	return w.extents[column]
}
