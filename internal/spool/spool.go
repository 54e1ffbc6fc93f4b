// Package spool holds the bodies of requests and replies: in memory while a shared budget
// lasts, and beyond it in temporary files. No request waits for another's memory.
package spool

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"pplproxy/internal/tempfile"
)

const chunkSize = 16 << 10

type chunk [chunkSize]byte

// Budget is the memory that buffers share. Each may have one chunk of 16 KiB beyond it.
type Budget struct {
	Memory int64
	// Dir is where the files go, or empty for the system's choice.
	Dir  string
	used atomic.Int64
}

// Buffer is written first, and then read any number of times. It must be closed.
type Buffer struct {
	budget *Budget
	// The first inMemory bytes are in chunks, and the rest in file.
	chunks         []*chunk
	inMemory, size int64
	file           *os.File
	toFile         *bufio.Writer
	err            error
}

// NewBuffer returns an empty buffer.
func (b *Budget) NewBuffer() *Buffer { return &Buffer{budget: b} }

// Write keeps its first error, which Reader returns too.
func (b *Buffer) Write(data []byte) (int, error) {
	left := data
	for len(left) > 0 && b.file == nil && b.err == nil {
		if b.inMemory == int64(len(b.chunks))*chunkSize {
			b.grow()
			continue
		}
		copied := copy(b.chunks[len(b.chunks)-1][b.inMemory%chunkSize:], left)
		b.inMemory += int64(copied)
		left = left[copied:]
	}
	if len(left) > 0 && b.err == nil {
		_, b.err = b.toFile.Write(left)
	}
	if b.err != nil {
		return 0, b.failure()
	}
	b.size += int64(len(data))
	return len(data), nil
}

func (b *Buffer) failure() error { return fmt.Errorf("hold a body in a temporary file: %w", b.err) }

func (b *Buffer) grow() {
	if b.budget.used.Add(chunkSize) <= b.budget.Memory || len(b.chunks) == 0 {
		b.chunks = append(b.chunks, new(chunk))
		return
	}
	b.budget.used.Add(-chunkSize)
	if b.file, b.err = tempfile.Create(b.budget.Dir, "pplproxy-body-"); b.err == nil {
		b.toFile = bufio.NewWriterSize(b.file, 4*chunkSize)
	}
}

// Size is the number of bytes written.
func (b *Buffer) Size() int64 { return b.size }

// Reader reads all that was written so far.
func (b *Buffer) Reader() (*io.SectionReader, error) {
	if b.toFile != nil && b.err == nil {
		b.err = b.toFile.Flush()
	}
	if b.err != nil {
		return nil, b.failure()
	}
	return io.NewSectionReader(contents{b.chunks, b.inMemory, b.file}, 0, b.size), nil
}

type contents struct {
	chunks   []*chunk
	inMemory int64
	file     *os.File
}

func (c contents) ReadAt(into []byte, at int64) (read int, err error) {
	for read < len(into) && at < c.inMemory {
		copied := copy(into[read:], c.chunks[at/chunkSize][at%chunkSize:])
		read += copied
		at += int64(copied)
	}
	if read == len(into) {
		return read, nil
	}
	fromFile, err := c.file.ReadAt(into[read:], at-c.inMemory)
	return read + fromFile, err
}

// Close gives the memory back to the budget.
func (b *Buffer) Close() {
	b.budget.used.Add(-int64(len(b.chunks)) * chunkSize)
	if b.file != nil {
		_ = b.file.Close() // nothing in it is needed
	}
	*b = Buffer{budget: b.budget}
}
