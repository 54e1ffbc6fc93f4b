package partial

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Step is a step whose input treats each document alone, so that it can run on any pieces
// of the documents.
type Step struct {
	// Input is filters and evals over Scan.
	Input plan.Node
	Scan  *plan.Scan
	// WorksOnRows is set if the index alone cannot answer, so that each document costs time.
	WorksOnRows bool
	// HoldsState is as in Measures.
	HoldsState bool
	// KeepsRows is set if a piece holds some of the input's rows, not totals.
	KeepsRows bool
	// PlacesRows is set if the pieces merge by their rows' places in the table's order.
	PlacesRows bool
	// Shard is set with KeepsRows. Shards break the last tie between rows, and a hit does not tell its
	// shard. So Part must run on each shard number apart, with that number in this column of its input.
	Shard *plan.Column
	// Columns are those of a piece's rows.
	Columns []*plan.Column
	// Part does the step's work on input, apart for each value of piece. Its rows have
	// that value first, then Columns. With a nil piece they have only Columns.
	Part func(input plan.Node, piece *plan.Column) plan.Node
	// Condense turns the rows of some pieces into those of their union, and Finish
	// turns the rows of all into the step's own.
	Condense, Finish func(pieces plan.Node) plan.Node
}

// OnShard returns input as Part takes it, for the rows of one shard number.
func (s *Step) OnShard(input plan.Node, number int) plan.Node {
	if s.Shard == nil {
		return input
	}
	return &plan.Extend{Input: input, Computed: []plan.Assignment{{Column: s.Shard, Value: plan.Constant(value.OfLong(int64(number)))}}}
}

// mostKeptRows is the longest head that is kept for each piece.
const mostKeptRows = 1000

// SplitStep returns how n splits, or nil unless its pieces merge exactly.
func SplitStep(n plan.Node) *Step {
	step := split(n)
	if step == nil {
		return nil
	}
	step.WorksOnRows = worksOnRows(n)
	return step
}

func worksOnRows(n plan.Node) (works bool) {
	plan.Walk(n, nil, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.MaskedLineCounts:
			works = true
		case *plan.Extend:
			works = works || slices.ContainsFunc(plan.Operands(n), func(e plan.Expr) bool { return len(plan.Operands(e)) > 0 })
		case *plan.Scan:
			works = works || slices.ContainsFunc(n.Fields, func(f plan.ScanField) bool { return f.Path != "" && n.Table.Field(f.Path) == nil })
		}
	})
	return works
}

func split(n plan.Node) *Step {
	if !SelfContained(n) {
		return nil
	}
	switch n := n.(type) {
	case *plan.Aggregate:
		return splitGroups(n)
	case *plan.Dedup:
		if !n.Consecutive {
			return splitWinners(n, *n)
		}
	case *plan.Limit:
		if _, sorted := n.Input.(*plan.Sort); sorted && n.Count > 0 && n.Count+n.Offset <= mostKeptRows {
			return splitWinners(n, plan.Dedup{Input: n.Input, Count: n.Count + n.Offset, KeepNullKeys: true})
		}
	case *plan.MaskedLineCounts:
		return splitLineCounts(n)
	}
	return nil
}

// RowByRow returns the scan below steps that each look at one row and nothing else, or nil.
func RowByRow(n plan.Node) *plan.Scan {
	scan, _ := plan.Below(n, func(step plan.Node) bool { return plan.FiltersOrComputes(step) && SelfContained(step) }).(*plan.Scan)
	return scan
}

// SelfContained reports whether a step gives the same for the same input in any run.
func SelfContained(n plan.Node) bool {
	return !plan.HasSubquery(n) && !slices.ContainsFunc(plan.Operands(n), func(e plan.Expr) bool { return plan.Volatility(e) != function.Immutable })
}

// MapScan replaces the one scan below n.
func MapScan(n plan.Node, replace func(*plan.Scan) plan.Node) plan.Node {
	if scan, ok := n.(*plan.Scan); ok {
		return replace(scan)
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return MapScan(input, replace) })
}

// placed returns n with its rows' place in the table's order, as far as a hit tells it.
func placed(n plan.Node) (plan.Node, []plan.Expr) {
	seqNo, index := plan.NewScanField(schema.Cell{Kind: schema.SeqNo}, value.Long), plan.NewScanField(schema.Cell{Path: "_index"}, value.String)
	return MapScan(n, func(scan *plan.Scan) plan.Node {
		return &plan.Scan{Table: scan.Table, Fields: append(slices.Clip(scan.Fields), seqNo, index)}
	}), []plan.Expr{seqNo.Column, index.Column}
}

func splitGroups(n *plan.Aggregate) *Step {
	measures, ok := splitWithStates(n.Measures)
	scan := RowByRow(n.Input)
	if !ok || scan == nil {
		return nil
	}
	part := &plan.Aggregate{Keys: n.Keys, Measures: measures.Parts}
	var keys []plan.Assignment
	for _, key := range n.Keys {
		keys = append(keys, plan.Assignment{Column: key.Column, Value: key.Column})
	}
	return &Step{
		Input: n.Input, Scan: scan, Columns: part.Columns(), HoldsState: measures.HoldsState,
		Part: func(input plan.Node, piece *plan.Column) plan.Node {
			return &plan.Aggregate{Input: input, Keys: withPiece(piece, n.Keys), Measures: part.Measures}
		},
		Condense: func(pieces plan.Node) plan.Node {
			return measures.merge(pieces, keys, measures.toStates, measures.states)
		},
		Finish: func(pieces plan.Node) plan.Node { return measures.Merge(pieces, keys) },
	}
}

func withPiece(piece *plan.Column, keys []plan.Assignment) []plan.Assignment {
	if piece == nil {
		return keys
	}
	return append([]plan.Assignment{plan.Assign(piece.Name, piece)}, keys...)
}

// splitWinners rests on this: a winner overall is a winner in its own piece.
func splitWinners(n plan.Node, winners plan.Dedup) *Step {
	below, order := winners.Input, []plan.SortKey(nil)
	if sort, ok := below.(*plan.Sort); ok && SelfContained(sort) {
		below, order = sort.Input, sort.Keys
	}
	if RowByRow(below) == nil {
		return nil
	}
	input, place := placed(below)
	shard := plan.NewColumn("shard", value.Long)
	columns := append(slices.Clip(input.Columns()), shard)
	whole := append(slices.Clip(order), plan.SortKey{Value: place[0]}, plan.SortKey{Value: place[1]}, plan.SortKey{Value: shard})
	keep := func(sorted plan.Node) plan.Node {
		if len(winners.Keys) == 0 {
			return &plan.Limit{Input: sorted, Count: winners.Count}
		}
		return plan.WithInput(&winners, sorted)
	}
	return &Step{
		Input: input, Scan: RowByRow(input), Columns: columns, KeepsRows: true, PlacesRows: true, Shard: shard,
		Part: func(rows plan.Node, piece *plan.Column) plan.Node {
			if len(order) > 0 {
				rows = &plan.Sort{Input: rows, Keys: order}
			}
			if piece == nil {
				return &plan.Project{Input: keep(rows), Keep: columns}
			}
			part := winners
			part.Input, part.Keys = rows, append([]plan.Expr{piece}, winners.Keys...)
			return &plan.Project{Input: &part, Keep: append([]*plan.Column{piece}, columns...)}
		},
		Condense: func(pieces plan.Node) plan.Node { return keep(&plan.Sort{Input: pieces, Keys: whole}) },
		Finish: func(pieces plan.Node) plan.Node {
			return &plan.Project{Input: plan.WithInput(n, &plan.Sort{Input: pieces, Keys: whole}), Keep: n.Columns()}
		},
	}
}

// splitLineCounts needs no finish: the reduce takes the counts in any number of rows.
func splitLineCounts(n *plan.MaskedLineCounts) *Step {
	if RowByRow(n.Input) == nil || n.Place != nil {
		return nil
	}
	part := *n
	if n.MaxSamples > 0 {
		part.Input, part.Place = placed(n.Input)
		part.Place = append(part.Place, plan.Constant(value.OfLong(0)))
	}
	return &Step{
		Input: part.Input, Scan: RowByRow(part.Input), Columns: n.Columns(), PlacesRows: n.MaxSamples > 0,
		Part: func(input plan.Node, piece *plan.Column) plan.Node {
			apart := part
			apart.Input, apart.Keys = input, withPiece(piece, n.Keys)
			return &apart
		},
		Condense: func(pieces plan.Node) plan.Node {
			return &plan.MaskedLineTotals{Input: pieces, Keys: len(n.Keys), MaxSamples: n.MaxSamples}
		},
		Finish: func(pieces plan.Node) plan.Node { return pieces },
	}
}
