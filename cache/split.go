package cache

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
)

// Split is a step over several indices, as one part per index and a merge.
type Split struct {
	Table *schema.Table
	// part is the step's work on the whole table. Its rows for the indices, one
	// after another in the order of their names, are what merge takes.
	part  plan.Node
	merge func(parts plan.Node) plan.Node
	// condense, if set, turns the rows of any parts into fewer, which merge takes in any order.
	condense func(parts plan.Node) plan.Node
}

// SplitOf returns how n splits, or nil unless its parts merge exactly.
func SplitOf(n plan.Node) *Split {
	switch n := n.(type) {
	case *plan.Aggregate:
		return splitAggregate(n)
	case *plan.Dedup:
		return splitDedup(n)
	case *plan.MaskedLineCounts:
		return splitMaskedLineCounts(n)
	}
	return nil
}

// Merged returns a plan that means what the step did, given the rows of all parts.
func (s *Split) Merged(rows []value.Row) plan.Node {
	return s.merge(&plan.Values{Output: s.part.Columns(), Rows: rows})
}

// Condenses reports whether Condensed may be called.
func (s *Split) Condenses() bool { return s.condense != nil }

// Condensed returns a plan whose rows can stand in for those of some parts.
func (s *Split) Condensed(rows []value.Row) plan.Node {
	return s.condense(&plan.Values{Output: s.part.Columns(), Rows: rows})
}

// Key stands for the step, whatever its indices hold.
func (s *Split) Key() Key { return KeyOf(plan.Fingerprint(s.part)) }

// rowByRow returns the scan below steps that each look at one row and nothing else.
func rowByRow(n plan.Node) *plan.Scan {
	switch n := n.(type) {
	case *plan.Scan:
		if len(n.Table.Indices) > 1 {
			return n
		}
	case *plan.Filter, *plan.Extend:
		if selfContained(n) {
			return rowByRow(plan.Inputs(n)[0])
		}
	}
	return nil
}

func selfContained(n plan.Node) bool {
	ok := true
	for _, operand := range plan.Operands(n) {
		plan.Visit(operand, func(e plan.Expr) { ok = ok && len(plan.Inputs(e)) == 0 })
		ok = ok && plan.Volatility(operand) == function.Immutable
	}
	return ok
}

// mapScan replaces the one scan below n.
func mapScan(n plan.Node, change func(scan *plan.Scan)) plan.Node {
	if scan, ok := n.(*plan.Scan); ok {
		changed := &plan.Scan{Table: scan.Table, Fields: slices.Clone(scan.Fields)}
		change(changed)
		return changed
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return mapScan(input, change) })
}

// reading returns n with one more column read by its scan.
func reading(n plan.Node, cell schema.Cell, of value.Type) (plan.Node, *plan.Column) {
	read := plan.NewScanField(cell, of)
	return mapScan(n, func(scan *plan.Scan) { scan.Fields = append(scan.Fields, read) }), read.Column
}

func splitAggregate(n *plan.Aggregate) *Split {
	scan := rowByRow(n.Input)
	if scan == nil || !selfContained(n) {
		return nil
	}
	part, merge := partial.SplitAggregate(n)
	if part == nil {
		return nil
	}
	return &Split{Table: scan.Table, part: part, merge: merge}
}

// splitDedup rests on this: a winner overall is a winner in its own index.
func splitDedup(n *plan.Dedup) *Split {
	below, order := n.Input, []plan.SortKey(nil)
	if sort, ok := below.(*plan.Sort); ok && selfContained(sort) {
		below, order = sort.Input, sort.Keys
	}
	scan := rowByRow(below)
	if scan == nil || n.Consecutive || !selfContained(n) {
		return nil
	}
	part, seqNo := reading(n, schema.Cell{Kind: schema.SeqNo}, value.Long)
	return &Split{Table: scan.Table, part: part, merge: func(parts plan.Node) plan.Node {
		merged := *n
		merged.Input = &plan.Sort{Input: parts, Keys: append(slices.Clip(order), plan.SortKey{Value: seqNo})}
		return &plan.Project{Input: &merged, Keep: n.Columns()}
	}}
}

// splitMaskedLineCounts needs no merge: the reduce takes the counts in any number of rows.
func splitMaskedLineCounts(n *plan.MaskedLineCounts) *Split {
	scan := rowByRow(n.Input)
	if scan == nil || n.Place != nil || !selfContained(n) {
		return nil
	}
	part := *n
	if n.MaxSamples > 0 {
		var seqNo, index *plan.Column
		part.Input, seqNo = reading(part.Input, schema.Cell{Kind: schema.SeqNo}, value.Long)
		part.Input, index = reading(part.Input, schema.Cell{Path: "_index"}, value.String)
		part.Place = []plan.Expr{seqNo, index, plan.Constant(value.OfLong(0))}
	}
	return &Split{
		Table: scan.Table, part: &part, merge: func(parts plan.Node) plan.Node { return parts },
		condense: func(parts plan.Node) plan.Node {
			return &plan.MaskedLineTotals{Input: parts, Keys: len(n.Keys), MaxSamples: n.MaxSamples}
		},
	}
}
