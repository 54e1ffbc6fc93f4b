package columns

import (
	"pplproxy/internal/tempfile"
	"pplproxy/internal/value"
)

const (
	// A block ends at so many rows, or bytes of values.
	blockRows, blockBytes = 4096, 8 << 20
	// These are about what a run, and a chunk, take beside their data.
	runOverhead, chunkOverhead = 512, 128
)

// Format says how a run is written.
type Format struct {
	// IsCompact trades speed for room.
	IsCompact, OnDisk bool
}

// Writer makes a run. It is for use by one goroutine.
type Writer struct {
	lease  *Lease
	run    *Run
	format Format
	// columns are the run's, in the order of a row's values.
	columns []*column

	// These are of the block that is not yet written.
	encoders []*encoder
	numbers  []int64
	bytes    int64

	raw, compressed []byte
}

// NewWriter starts a run of the lease, whose rows have a value for each name. The query reads the first few of them.
func (l *Lease) NewWriter(names []string, read int, format Format) (*Writer, error) {
	run, err := l.newRun(format.OnDisk)
	if err != nil {
		return nil, err
	}
	w := &Writer{lease: l, run: run, format: format}
	for i, name := range names {
		w.columns = append(w.columns, &column{wasRead: i < read})
		w.encoders = append(w.encoders, newEncoder())
		run.columns[name] = w.columns[i]
	}
	return w, l.store.grow(run, runOverhead, 0)
}

// Add takes a document whose sequence number is above all before it. The row must not change afterwards.
func (w *Writer) Add(number int64, row value.Row) error {
	for i, v := range row {
		w.encoders[i].add(v)
	}
	w.numbers = append(w.numbers, number)
	w.run.Count++
	w.run.Sum += number
	w.run.Last = number
	if w.bytes += row.Size(); len(w.numbers) < blockRows && w.bytes < blockBytes {
		return nil
	}
	return w.flush()
}

// Finish returns the run.
func (w *Writer) Finish() (*Run, error) { return w.run, w.flush() }

func (w *Writer) flush() (err error) {
	if len(w.numbers) == 0 {
		return nil
	}
	block := blockInfo{rows: len(w.numbers), first: w.numbers[0], last: w.run.Last}
	if block.numbers, _, err = w.write(appendNumbers(nil, w.numbers)); err != nil {
		return err
	}
	for i, c := range w.columns {
		w.raw = w.encoders[i].appendTo(w.raw[:0])
		w.encoders[i].reset()
		written, memory, err := w.write(w.raw)
		if err != nil {
			return err
		}
		c.chunks = append(c.chunks, written)
		c.memory += memory
	}
	w.run.blocks = append(w.run.blocks, block)
	w.numbers = w.numbers[:0]
	w.bytes = 0
	return nil
}

// write also returns the memory that the chunk takes.
func (w *Writer) write(raw []byte) (_ chunk, memory int64, err error) {
	c := compress(raw, w.format.IsCompact, &w.compressed)
	var disk int64
	if w.format.OnDisk {
		disk = int64(c.length + tempfile.SealBytes)
	}
	if c, err = c.placed(w.run.file); err != nil {
		return c, 0, err
	}
	memory = chunkOverhead + int64(cap(c.data))
	w.lease.written.Add(int64(c.length))
	return c, memory, w.lease.store.grow(w.run, memory, disk)
}

// Size is the bytes that a column takes for each row, in either format.
type Size struct{ Fast, Compact float64 }

// SizeOf measures one column of some rows.
func SizeOf(rows []value.Row, i int) Size {
	if len(rows) == 0 {
		return Size{}
	}
	rows = rows[:min(len(rows), blockRows)]
	e := newEncoder()
	for _, row := range rows {
		e.add(row[i])
	}
	raw := e.appendTo(nil)
	var scratch []byte
	perRow := func(isCompact bool) float64 {
		return float64(compress(raw, isCompact, &scratch).length) / float64(len(rows))
	}
	return Size{Fast: perRow(false), Compact: perRow(true)}
}
