package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// blockWorker runs blockSteps on one block at a time, with evaluators of its own. Those take no row: they read the worker's.
type blockWorker struct {
	steps  *blockSteps
	cells  evaluators
	memory *Reservation // for large values

	block   plan.Block
	columns []blockColumn
	row     int
	// blockNumber and rowNumber tell a remembered value from a stale one. They start at 1.
	blockNumber, rowNumber int64

	// The rest is the outcome, once done is closed.
	done   chan struct{}
	values []value.Value
	rows   []value.Row
	err    error
	size   int64 // the bytes that the block took
	// groups has a number below groupCount for each row. Rows with the same number have equal keys.
	groups     []uint16
	groupCount int
	groupOfKey map[string]uint16
	hashKey    []byte
}

type blockColumn struct {
	plan.Vector
	blockNumber int64
}

// rowsBetweenChecks is how many rows a worker takes without asking whether it should stop.
const rowsBetweenChecks = 16

func (w *blockWorker) run(ctx context.Context, blocks plan.Blocks, i int) {
	defer close(w.done)
	w.blockNumber++
	w.values = w.values[:0]
	w.rows = w.rows[:0]
	w.size = 0
	w.err = w.work(ctx, blocks, i)
	w.size += w.memory.held + int64(cap(w.values)+len(w.rows))*value.Null.Size()
}

func (w *blockWorker) work(ctx context.Context, blocks plan.Blocks, i int) (err error) {
	defer diag.Recover(&err)
	if w.block, err = blocks.Block(ctx, i); err != nil {
		return err
	}
	passed, err := w.evaluate(ctx)
	width := len(w.steps.output)
	if w.values == nil {
		w.values = []value.Value{} // since a nil row is the end of a cursor
	}
	rows := slices.Grow(w.rows, passed)
	for row := range passed {
		rows = append(rows, w.values[row*width:(row+1)*width:(row+1)*width])
	}
	w.number(rows)
	w.rows = rows
	return err
}

// evaluate appends to values the output of each row that passes, and counts those rows.
func (w *blockWorker) evaluate(ctx context.Context) (passed int, _ error) {
rows:
	for row := range w.block.Len() {
		if row%rowsBetweenChecks == 0 && ctx.Err() != nil {
			return passed, ctx.Err()
		}
		w.row = row
		w.rowNumber++
		for _, check := range w.steps.checks {
			v, err := w.cells[check.cell](nil)
			if err != nil {
				return passed, err
			}
			if check.filters && !v.IsTrue() {
				continue rows
			}
		}
		for _, cell := range w.steps.output {
			v, err := w.cells[cell](nil)
			if err != nil {
				return passed, err
			}
			w.values = append(w.values, v)
		}
		passed++
	}
	return passed, nil
}

// number fills groups, which saves the one goroutine that aggregates most of its look-ups.
func (w *blockWorker) number(rows []value.Row) {
	w.groups = slices.Grow(w.groups[:0], len(rows))[:len(rows)]
	w.groupCount = 1
	keys := w.steps.groupBy
	if keys == 0 {
		return
	}
	if w.groupOfKey == nil {
		w.groupOfKey = map[string]uint16{}
	}
	// The numbers are kept from block to block while they are few.
	if len(w.groupOfKey) > plan.BatchSize {
		clear(w.groupOfKey)
	}
	for i, row := range rows {
		w.hashKey = appendRowKey(w.hashKey[:0], row[:keys])
		group, ok := w.groupOfKey[string(w.hashKey)]
		if !ok {
			group = uint16(len(w.groupOfKey))
			w.groupOfKey[string(w.hashKey)] = group
		}
		w.groups[i] = group
	}
	w.groupCount = len(w.groupOfKey)
}

// decode makes a column that of the current block.
func (w *blockWorker) decode(i int) error {
	column := &w.columns[i]
	column.Reset()
	if err := w.block.Column(i, &column.Vector); err != nil {
		return err
	}
	column.blockNumber = w.blockNumber
	// A sample is enough to say how many workers there is room for.
	const stride = 16
	for at := 0; at < len(column.Values); at += stride {
		w.size += stride * column.Values[at].Size()
	}
	return nil
}

func (w *blockWorker) column(i int) evaluator {
	column := &w.columns[i]
	return func(value.Row) (value.Value, error) {
		if column.blockNumber != w.blockNumber {
			if err := w.decode(i); err != nil {
				return value.Null, err
			}
		}
		return column.At(w.row), nil
	}
}

// remembered is a value, and the row or block that it is valid in.
type remembered struct {
	value value.Value
	in    int64
}

func (w *blockWorker) oncePerRow(eval evaluator) evaluator {
	var last remembered
	return func(value.Row) (value.Value, error) {
		if last.in == w.rowNumber {
			return last.value, nil
		}
		v, err := eval(nil)
		if err == nil && v.Kind() >= value.String {
			err = needIfLarge(w.memory, v)
		}
		last = remembered{v, w.rowNumber}
		return v, err
	}
}

// oncePerValue is for an evaluator that depends on one column alone.
func (w *blockWorker) oncePerValue(i int, eval evaluator) evaluator {
	column := &w.columns[i]
	var byCode []remembered
	return func(value.Row) (value.Value, error) {
		if column.blockNumber != w.blockNumber {
			if err := w.decode(i); err != nil {
				return value.Null, err
			}
		}
		if len(column.Codes) == 0 {
			return eval(nil)
		}
		if len(byCode) < len(column.Values) {
			byCode = make([]remembered, len(column.Values))
		}
		known := &byCode[column.Codes[w.row]]
		if known.in == w.blockNumber {
			return known.value, nil
		}
		v, err := eval(nil)
		*known = remembered{v, w.blockNumber}
		return v, err
	}
}
