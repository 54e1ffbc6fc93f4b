package spool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

func TestBuffersKeepTheirBytesWithinTheBudget(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	budget := &Budget{Memory: 5 * chunkSize, Dir: t.TempDir()}
	buffers := []*Buffer{budget.NewBuffer(), budget.NewBuffer()}
	written := make([][]byte, len(buffers))
	for round := range 60 {
		data := make([]byte, random.Uint64()%chunkSize)
		_, _ = random.Read(data)
		at := round % len(buffers)
		_, _ = buffers[at].Write(data)
		written[at] = append(written[at], data...)
		reader, err := buffers[at].Reader()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, written[at]) || budget.used.Load() > budget.Memory {
			t.Fatalf("round %d: %d of %d bytes, %d in memory, and %v", round, len(got), len(written[at]), budget.used.Load(), err)
		}
	}
	for _, buffer := range buffers {
		buffer.Close()
	}
	if used := budget.used.Load(); used != 0 {
		t.Errorf("%d bytes stay in use", used)
	}
}

func TestAFailedWriteIsNotReadAsAShorterBody(t *testing.T) {
	buffer := (&Budget{Dir: filepath.Join(t.TempDir(), "missing")}).NewBuffer()
	_, _ = buffer.Write(make([]byte, 2*chunkSize))
	if _, err := buffer.Reader(); err == nil {
		t.Error("no error")
	}
}
