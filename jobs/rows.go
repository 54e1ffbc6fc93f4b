package jobs

import (
	"fmt"
	"hash/maphash"
	"sort"

	"github.com/klauspost/compress/snappy"

	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/tempfile"
	"pplproxy/internal/value"
)

const (
	blockBytes = 64 << 10
	// mostSpreadNames bounds the columns that only the data names, since those stay in memory.
	mostSpreadNames = 50_000
)

// rows holds an answer in compressed blocks: in memory while its account has room, and beyond that on disk.
type rows struct {
	account account
	shape   *engine.Shape
	count   int
	digest  maphash.Hash

	blocks []block
	// open has the rows from openFrom on, which are in no block yet.
	open     []byte
	openFrom int
	file     *tempfile.Secret
	held     Allowance
}

// block has the rows from first on, in data or else at a place in the file.
type block struct {
	first  int
	data   []byte
	at     int64
	length int
}

func (r *rows) add(row value.Row) error {
	r.shape.See(row)
	start := len(r.open)
	r.open = appendRow(r.open, row)
	_, _ = r.digest.Write(r.open[start:]) // a hash takes any write
	r.count++
	if len(r.open) < blockBytes {
		return nil
	}
	return r.closeBlock()
}

func appendRow(out []byte, row value.Row) []byte { return value.AppendBinary(out, value.OfArray(row)) }

func (r *rows) closeBlock() error {
	if len(r.open) == 0 {
		return nil
	}
	if r.shape.SpreadNames() > mostSpreadNames {
		return diag.New(diag.LimitExceeded, "the data has more than %d different names, each of which would be a column", mostSpreadNames).
			Hint("name the columns that you need with fields")
	}
	packed := snappy.Encode(nil, r.open)
	b := block{first: r.openFrom}
	if size := (Allowance{Memory: int64(len(packed))}); r.take(size) == nil {
		b.data = append([]byte(nil), packed...) // without the room that packing might have needed
	} else if err := r.toDisk(&b, packed); err != nil {
		return err
	}
	r.blocks = append(r.blocks, b)
	r.open = r.open[:0]
	r.openFrom = r.count
	return nil
}

func (r *rows) take(more Allowance) error {
	err := r.account.take(more)
	if err == nil {
		r.held = r.held.plus(more, 1)
	}
	return err
}

func (r *rows) toDisk(b *block, packed []byte) (err error) {
	if err := r.take(Allowance{Disk: int64(len(packed)) + tempfile.SealBytes}); err != nil {
		return err
	}
	if r.file == nil {
		r.file, err = tempfile.CreateSecret(r.account.store.Limits.Dir, "pplproxy-job-")
	}
	if err == nil {
		b.length = len(packed)
		b.at, err = r.file.Append(packed)
	}
	if err != nil {
		return fmt.Errorf("keep a job's rows on disk: %w", err)
	}
	return nil
}

// end is called after the last row.
func (r *rows) end() error {
	err := r.closeBlock()
	if err == nil {
		r.open = nil
	}
	return err
}

// read calls each on up to count rows from offset, as they were added. They share no memory.
func (r *rows) read(offset, count int, each func(value.Row) error) error {
	end := offset + min(count, r.count-offset)
	next := sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].first > offset }) - 1
	if offset >= r.openFrom {
		next = len(r.blocks)
	}
	for ; offset < end; next++ {
		number, data, err := r.unpack(next)
		for ; err == nil && len(data) > 0 && number < end; number++ {
			var row value.Value
			if row, data, err = value.ReadBinary(data); err == nil && number >= offset {
				err = each(row.Items())
			}
		}
		if err != nil {
			return err
		}
		offset = number
	}
	return nil
}

// unpack returns the number of a block's first row, and its rows. The open rows come after the last block.
func (r *rows) unpack(i int) (first int, data []byte, err error) {
	if i == len(r.blocks) {
		return r.openFrom, r.open, nil
	}
	b := r.blocks[i]
	if data = b.data; data == nil {
		data, err = r.file.Block(b.at, b.length)
	}
	if err == nil {
		data, err = snappy.Decode(nil, data)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("read a job's rows: %w", err)
	}
	return b.first, data, nil
}

// close may be called on nil.
func (r *rows) close() {
	if r == nil {
		return
	}
	if r.file != nil {
		r.file.Close()
	}
	r.account.give(r.held)
}
