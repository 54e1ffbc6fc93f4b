package verify

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"github.com/lanrat/extsort"
)

const recordsInMemory = 1 << 18

// record stands for a document.
type record struct {
	id     string
	digest uint64
}

func (r record) compare(other record) int {
	return cmp.Or(strings.Compare(r.id, other.id), cmp.Compare(r.digest, other.digest))
}

func (r record) encode() ([]byte, error) {
	return append(binary.LittleEndian.AppendUint64(nil, r.digest), r.id...), nil
}

func decodeRecord(data []byte) (record, error) {
	return record{id: string(data[8:]), digest: binary.LittleEndian.Uint64(data)}, nil
}

// sortRecords yields in order what produce sends, by way of a temporary file if that is more than
// inMemory. It ends early after a failure, which wait then returns. ctx must be cancelled in the end.
func sortRecords(ctx context.Context, inMemory int, produce func(context.Context, chan<- record) error) (sorted <-chan record, wait func() error) {
	const queued = 5000
	ctx, fail := context.WithCancelCause(ctx)
	records := make(chan record, queued)
	sorter, sorted, failures := extsort.Generic(records, decodeRecord, record.encode, record.compare, &extsort.Config{
		ChunkSize: inMemory, SortedChanBuffSize: queued, TempFilesDir: os.TempDir(),
	})
	go func() {
		defer close(records)
		if err := produce(ctx, records); err != nil {
			fail(err)
		}
	}()
	go sorter.Sort(ctx)
	return sorted, func() error {
		if err := <-failures; err != nil {
			fail(fmt.Errorf("temporary file (set TMPDIR to move it): %w", err))
		}
		return context.Cause(ctx)
	}
}
