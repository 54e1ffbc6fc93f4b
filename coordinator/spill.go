package coordinator

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"pplproxy/internal/tempfile"
	"pplproxy/internal/value"
)

const (
	spillBuffer = 32 << 10
	// mergeBuffers is the memory for reading all the runs of one sort.
	mergeBuffers = 8 << 20
)

// spillFile holds rows on disk. It is unlinked as soon as it exists, so that not
// even a crash leaves it behind.
type spillFile struct {
	pool    *Pool
	file    *os.File
	writer  *bufio.Writer
	size    int64
	scratch []byte
}

func (p *Pool) newSpillFile() (*spillFile, error) {
	file, err := tempfile.Create(p.SpillDir, "pplproxy-spill-")
	if err != nil {
		return nil, fmt.Errorf("spill to disk: %w", err)
	}
	p.addFiles(1, 0)
	return &spillFile{pool: p, file: file, writer: bufio.NewWriterSize(file, spillBuffer)}, nil
}

// CheckSpillDir returns the error that a spill would meet.
func (p *Pool) CheckSpillDir() error {
	file, err := p.newSpillFile()
	file.close()
	return err
}

func (s *spillFile) write(row value.Row) error {
	record := value.AppendBinary(append(s.scratch[:0], 0, 0, 0, 0), value.OfArray(row))
	binary.LittleEndian.PutUint32(record, uint32(len(record)-4))
	s.scratch = record
	s.size += int64(len(record))
	if err := s.pool.takeDisk(int64(len(record))); err != nil {
		return err
	}
	if _, err := s.writer.Write(record); err != nil {
		return fmt.Errorf("spill to disk: %w", err)
	}
	return nil
}

// read returns the rows that were written between two values of size.
func (s *spillFile) read(from, to int64) cursor { return s.readBuffered(from, to, spillBuffer) }

func (s *spillFile) readBuffered(from, to, buffer int64) cursor {
	flushErr := s.writer.Flush()
	reader := bufio.NewReaderSize(io.NewSectionReader(s.file, from, to-from), int(min(to-from, buffer)))
	record := make([]byte, 4)
	return func() (value.Row, error) {
		if flushErr != nil {
			return nil, fmt.Errorf("spill to disk: %w", flushErr)
		}
		_, err := io.ReadFull(reader, record[:4])
		if err == io.EOF {
			return nil, nil
		}
		if err == nil {
			size := int(binary.LittleEndian.Uint32(record[:4]))
			record = slices.Grow(record[:0], size)[:size]
			_, err = io.ReadFull(reader, record)
		}
		var row value.Value
		if err == nil {
			row, _, err = value.ReadBinary(record)
		}
		if err != nil {
			return nil, fmt.Errorf("read spilled rows: %w", err)
		}
		return row.Items(), nil
	}
}

func (s *spillFile) close() {
	if s != nil && !errors.Is(s.file.Close(), os.ErrClosed) {
		s.pool.addFiles(-1, -s.size)
	}
}

// rowBuffer keeps rows in arrival order, on disk once memory is refused, and can
// be read any number of times.
type rowBuffer struct {
	memory *Reservation
	held   []value.Row
	disk   *spillFile
}

func (p *Pool) newRowBuffer() *rowBuffer { return &rowBuffer{memory: p.Reserve()} }

// add keeps a clone of row.
func (b *rowBuffer) add(row value.Row) error { return b.keep(row, value.Row.Clone) }

// adopt keeps row itself, which must share no memory with a page.
func (b *rowBuffer) adopt(row value.Row) error { return b.keep(row, asItIs) }

func (b *rowBuffer) keep(row value.Row, own func(value.Row) value.Row) (err error) {
	if b.disk == nil {
		if b.memory.Grow(row.Size()) {
			b.held = append(b.held, own(row))
			return nil
		}
		if b.disk, err = b.memory.pool.newSpillFile(); err != nil {
			return err
		}
	}
	return b.disk.write(row)
}

func (b *rowBuffer) rows() cursor {
	held := cursorOver(b.held)
	if b.disk == nil {
		return held
	}
	spilled := b.disk.read(0, b.disk.size)
	return func() (value.Row, error) {
		if row, _ := held(); row != nil {
			return row, nil
		}
		return spilled()
	}
}

func (b *rowBuffer) close() {
	b.memory.Release()
	b.disk.close()
}
