package cache

import (
	"context"

	"pplproxy/cache/columns"
	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// keptReader is the plan.HeldReader of columns that were shown to hold. It is immutable.
type keptReader struct {
	query *engine.Query
	table *schema.Table
	// cells are what the scan's columns are places in.
	cells       []schema.Cell
	scan        columns.Scan
	isOrderFree bool
	why         string
}

func (r *keptReader) String() string { return "KeptColumns(" + r.table.String() + ")" }

// Only implements plan.HeldReader.
func (r *keptReader) Only(places []int) plan.HeldReader {
	fewer := *r
	fewer.scan.Columns = nil
	for _, place := range places {
		fewer.scan.Columns = append(fewer.scan.Columns, r.scan.Columns[place])
	}
	return &fewer
}

// InAnyOrder implements plan.HeldReader.
func (r *keptReader) InAnyOrder() plan.HeldReader {
	free := *r
	free.isOrderFree = true
	return &free
}

// Explain implements plan.Reader.
func (r *keptReader) Explain(context.Context) (plan.Reading, error) {
	reading := plan.Reading{Source: r.table.String(), Strategy: string(keptColumns), Why: r.why, Fields: []string{}, Requests: []any{}}
	for _, place := range r.scan.Columns {
		reading.Fields = append(reading.Fields, r.cells[place].Label())
	}
	return reading, nil
}

// Open implements plan.Reader.
func (r *keptReader) Open(ctx context.Context, _ plan.Runner) (plan.Rows, error) {
	cluster.NoteStrategy(ctx, string(keptColumns))
	if r.isOrderFree {
		return plan.RowsOfBlocks(r.scan.InAnyOrder(), len(r.scan.Columns)), nil
	}
	blocks, bytes := r.scan.InOrder()
	memory := r.query.Reserve()
	if err := memory.Need(bytes); err != nil {
		return nil, err
	}
	return plan.OnClose(plan.RowsOfBlocks(blocks, len(r.scan.Columns)), memory.Release), nil
}

// admitting returns the test of whether a document's one time meets some bounds.
func admitting(bounds []plan.Bound) func(value.Value) bool {
	return func(cell value.Value) bool {
		at, _ := onlyTime(cell)
		for _, b := range bounds {
			if !b.Admits(at) {
				return false
			}
		}
		return true
	}
}
