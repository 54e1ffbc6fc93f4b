package plan

import (
	"context"

	"pplproxy/internal/value"
)

// Blocks is a source that holds its rows by column. Its rows are those of block 0,
// then of block 1, and so on. The coordinator reads several blocks at once.
type Blocks interface {
	// Count returns the number of blocks.
	Count() int
	// Block may be called from several goroutines, once for each block, roughly in order.
	Block(ctx context.Context, i int) (Block, error)
	// Close releases everything. It is called once, when no block is in use.
	Close()
}

// Block is up to MaxBlockRows rows, perhaps none. It is used by one goroutine.
type Block interface {
	// Len returns the number of rows.
	Len() int
	// Column decodes one column into a vector, whose slices it may reuse and must not keep. It is called at
	// most once for each column, and only if some row needs it. What the values point to must never change.
	Column(i int, into *Vector) error
}

// MaxBlockRows is the most rows that a block may have. A few thousand is best.
const MaxBlockRows = 1 << 15

// Vector is one column of a block. It has a value for each row and no codes, or a
// dictionary of values and a code for each row.
type Vector struct {
	Values []value.Value
	Codes  []uint16
}

// At returns the value of a row.
func (v *Vector) At(row int) value.Value {
	if len(v.Codes) == 0 {
		return v.Values[row]
	}
	return v.Values[v.Codes[row]]
}

// Reset empties the vector, and keeps its room.
func (v *Vector) Reset() {
	v.Values = v.Values[:0]
	v.Codes = v.Codes[:0]
}

// RowsOfBlocks serves blocks of some number of columns as rows. The coordinator takes the blocks back out with BlocksOf.
func RowsOfBlocks(blocks Blocks, width int) Rows {
	return &blockRows{blocks: blocks, vectors: make([]Vector, width)}
}

// BlocksOf returns the blocks behind rows that have not been read yet. Closing the rows closes them.
// Rows that wrap others without changing them pass this on with a method of the same shape.
func BlocksOf(rows Rows) (Blocks, bool) {
	if holder, ok := rows.(interface{ Blocks() (Blocks, bool) }); ok {
		return holder.Blocks()
	}
	return nil, false
}

func (r *releasingRows) Blocks() (Blocks, bool) { return BlocksOf(r.Rows) }

type blockRows struct {
	blocks    Blocks
	next      int // block
	row, rows int // of the block in vectors
	vectors   []Vector
	cells     []value.Value
	batch     []value.Row
}

func (r *blockRows) Blocks() (Blocks, bool) { return r.blocks, r.next == 0 }

func (r *blockRows) Close() { r.blocks.Close() }

func (r *blockRows) Next(ctx context.Context) ([]value.Row, error) {
	for r.row == r.rows {
		if err := ctx.Err(); err != nil || r.next == r.blocks.Count() {
			return nil, err
		}
		if err := r.decodeNext(ctx); err != nil {
			return nil, err
		}
	}
	width, count := len(r.vectors), min(r.rows-r.row, BatchSize)
	if r.cells == nil || len(r.cells) < width*count {
		r.cells = make([]value.Value, width*count)
	}
	r.batch = r.batch[:0]
	for i := range count {
		row := r.cells[i*width : (i+1)*width : (i+1)*width]
		for column := range row {
			row[column] = r.vectors[column].At(r.row + i)
		}
		r.batch = append(r.batch, row)
	}
	r.row += count
	return r.batch, nil
}

func (r *blockRows) decodeNext(ctx context.Context) error {
	block, err := r.blocks.Block(ctx, r.next)
	if err != nil {
		return err
	}
	r.next++
	for i := 0; i < len(r.vectors) && block.Len() > 0; i++ {
		r.vectors[i].Reset()
		if err := block.Column(i, &r.vectors[i]); err != nil {
			return err
		}
	}
	r.row = 0
	r.rows = block.Len()
	return nil
}
