package plan

import (
	"slices"

	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
)

// MaskedLineCounts is the map of the patterns command: it masks lines and counts them.
//
// Its rows are the keys, a sequence (null for rows without a line), a count and
// the first samples. They come in any order, and one sequence may have several,
// so the rows for parts of a table can be concatenated.
//
// A sample is a line as it was read, with its place in the row order. Over a search
// in the table's order that is _seq_no, the index and numbers that ascend with the
// shard; over other input, the row's number.
type MaskedLineCounts struct {
	Input Node
	Keys  []Assignment // an array is one key
	Line  Expr
	// Place, if set, orders the samples of an input that comes in any order.
	Place []Expr
	// Method and Expression choose the masker.
	Method, Expression string
	MaxSamples         int

	Sequence, Count, Samples *Column
}

// NewMaskedLineCounts returns the map with new columns.
func NewMaskedLineCounts(input Node, keys []Expr, line Expr, method string, maxSamples int) *MaskedLineCounts {
	n := &MaskedLineCounts{
		Input: input, Line: line, Method: method, MaxSamples: maxSamples,
		Sequence: NewColumn("sequence", value.String), Count: NewColumn("lines", value.Long), Samples: NewColumn("samples", value.Array),
	}
	for _, key := range keys {
		n.Keys = append(n.Keys, Assign(Describe(key), key))
	}
	return n
}

// Columns implements Node.
func (n *MaskedLineCounts) Columns() []*Column {
	return append(assigned(n.Keys), n.Sequence, n.Count, n.Samples)
}

// Narrow implements Narrower.
func (n *MaskedLineCounts) Narrow(needed ColumnSet) Node {
	narrowed := *n
	if !needed[n.Samples] {
		narrowed.MaxSamples = 0
	}
	return &narrowed
}

// MaskedLineTotals adds up rows like those of a MaskedLineCounts, so that each sequence of a
// partition has one. They ascend by keys and sequence.
type MaskedLineTotals struct {
	Input      Node
	Keys       int
	MaxSamples int
}

// Columns implements Node.
func (n *MaskedLineTotals) Columns() []*Column { return n.Input.Columns() }

// Patterns is the reduce: a row per partition and pattern, with its count and
// first lines. Partitions ascend, and within one the counts descend. A row with a
// multi-valued key counts in the partition of each distinct value.
type Patterns struct {
	Input Node
	// These read the columns of a MaskedLineCounts.
	Keys                     []Assignment
	Sequence, Count, Samples Expr

	Method     string
	Tuning     pattern.Tuning
	MaxSamples int
	// ByLabel counts what label mode would show, which is "" for a row without a line.
	ByLabel bool

	Pattern, Total, Lines *Column
}

// Reduce returns the patterns of the map's rows, in new columns.
func (n *MaskedLineCounts) Reduce(tuning pattern.Tuning) *Patterns {
	reduce := &Patterns{
		Input: n, Sequence: n.Sequence, Count: n.Count, Samples: n.Samples, Method: n.Method, Tuning: tuning, MaxSamples: n.MaxSamples,
		Pattern: NewColumn("pattern", value.String), Total: NewColumn("pattern_count", value.Long), Lines: NewColumn("sample_logs", value.Array),
	}
	for _, key := range n.Keys {
		reduce.Keys = append(reduce.Keys, Assignment{Column: NewColumn(key.Column.Name, key.Column.Of), Value: key.Column})
	}
	return reduce
}

// Columns implements Node.
func (n *Patterns) Columns() []*Column { return append(assigned(n.Keys), n.Pattern, n.Total, n.Lines) }

// Narrow implements Narrower.
func (n *Patterns) Narrow(needed ColumnSet) Node {
	narrowed := *n
	if !needed[n.Lines] {
		narrowed.MaxSamples, narrowed.Samples = 0, Constant(value.Null)
	}
	return &narrowed
}

// Labels appends each row's pattern by a two-pass method, or "" if it has no line.
type Labels struct {
	Input  Node
	Keys   []Expr // an array is one key
	Line   Expr
	Method string
	Tuning pattern.Tuning
	Label  *Column
	// Counted, if set, yields the rows of FirstPass, so Input need not be buffered.
	Counted Node
}

// FirstPass returns the map of input, which must have the same rows as n.Input.
func (n *Labels) FirstPass(input Node) *MaskedLineCounts {
	return NewMaskedLineCounts(input, n.Keys, n.Line, n.Method, 0)
}

// Columns implements Node.
func (n *Labels) Columns() []*Column { return append(slices.Clip(n.Input.Columns()), n.Label) }

// Narrow implements Narrower.
func (n *Labels) Narrow(needed ColumnSet) Node {
	if needed[n.Label] {
		return n
	}
	return narrow(n.Input, needed)
}
