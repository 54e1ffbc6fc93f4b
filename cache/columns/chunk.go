package columns

import (
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// chunk is one column of one block, compressed.
type chunk struct {
	// data is nil on disk, where the chunk has length bytes at offset.
	data   []byte
	offset int64
	length int
	// size is its length when it is not compressed.
	size      int
	isCompact bool
}

// Their options are valid, so they are made without an error.
var (
	compactor, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(4))
	expander, _  = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
)

// compress returns a chunk whose data is in scratch. A compact one is about half as large, and a few times slower to read.
func compress(raw []byte, isCompact bool, scratch *[]byte) chunk {
	if isCompact {
		*scratch = compactor.EncodeAll(raw, (*scratch)[:0])
	} else {
		//nolint:staticcheck // S2 has a successor, but comes with a library that is here already, and nothing stored depends on it.
		*scratch = s2.Encode((*scratch)[:cap(*scratch)], raw)
	}
	return chunk{data: *scratch, length: len(*scratch), size: len(raw), isCompact: isCompact}
}

// placed returns the chunk with its data in a file, or with nil in memory of its own.
func (c chunk) placed(f *file) (_ chunk, err error) {
	if f == nil {
		c.data = slices.Clone(c.data)
		return c, nil
	}
	c.offset, err = f.write(c.data)
	c.data = nil
	return c, err
}

// expand returns the chunk's bytes in new memory.
func (c chunk) expand(f *file) (_ []byte, err error) {
	if f != nil {
		if c.data, err = f.read(c.offset, c.length); err != nil {
			return nil, err
		}
	}
	if c.isCompact {
		const slack = 16 // lets the decoder copy in whole words
		return expander.DecodeAll(c.data, make([]byte, 0, c.size+slack))
	}
	return s2.Decode(nil, c.data)
}
