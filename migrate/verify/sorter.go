package verify

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
)

const recordsInMemory = 1 << 18

// record stands for a document.
type record struct {
	id     string
	digest uint64
}

func (r record) compare(other record) int {
	if order := strings.Compare(r.id, other.id); order != 0 {
		return order
	}
	return cmp.Compare(r.digest, other.digest)
}

// sorter holds a bounded number of records, and the rest as sorted runs in one
// temporary file. add is safe for concurrent use.
type sorter struct {
	mu   sync.Mutex
	most int
	held []record
	file *os.File
	runs []*io.SectionReader
	size int64
}

func newSorter(most int) *sorter { return &sorter{most: most} }

func (s *sorter) add(records []record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held = append(s.held, records...); len(s.held) < s.most {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("temporary file (set TMPDIR to move it): %w", err)
	}
	return nil
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "pplproxy-verify-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where the system allows it, even a kill leaves nothing
	}
	slices.SortFunc(s.held, record.compare)
	var run []byte
	for _, r := range s.held {
		run = append(binary.AppendUvarint(run, uint64(len(r.id))), r.id...)
		run = binary.LittleEndian.AppendUint64(run, r.digest)
	}
	s.runs = append(s.runs, io.NewSectionReader(s.file, s.size, int64(len(run))))
	s.held, s.size = s.held[:0], s.size+int64(len(run))
	_, err = s.file.Write(run)
	return err
}

func (s *sorter) close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
}

// sorted is called once, after the last add.
func (s *sorter) sorted() *merger {
	slices.SortFunc(s.held, record.compare)
	m := &merger{}
	m.start(func() (r record, err error) {
		if len(s.held) == 0 {
			return r, io.EOF
		}
		r, s.held = s.held[0], s.held[1:]
		return r, nil
	})
	for _, run := range s.runs {
		reader := bufio.NewReader(run)
		m.start(func() (record, error) { return readRecord(reader) })
	}
	return m
}

func readRecord(from *bufio.Reader) (record, error) {
	length, err := binary.ReadUvarint(from)
	if err != nil {
		return record{}, err
	}
	data := make([]byte, length+8)
	_, err = io.ReadFull(from, data)
	return record{id: string(data[:length]), digest: binary.LittleEndian.Uint64(data[length:])}, err
}

// merger yields the records of all runs in order, and keeps the first error.
type merger struct {
	runs runHeap
	err  error
}

type run struct {
	head record
	next func() (record, error)
}

func (m *merger) start(next func() (record, error)) {
	if r := (&run{next: next}); m.advance(r) {
		heap.Push(&m.runs, r)
	}
}

func (m *merger) advance(r *run) bool {
	var err error
	if r.head, err = r.next(); err != io.EOF {
		m.err = cmp.Or(m.err, err)
	}
	return err == nil
}

func (m *merger) ended() bool  { return len(m.runs) == 0 }
func (m *merger) head() record { return m.runs[0].head }

func (m *merger) take() record {
	taken := m.head()
	if m.advance(m.runs[0]) {
		heap.Fix(&m.runs, 0)
	} else {
		heap.Pop(&m.runs)
	}
	return taken
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return h[i].head.compare(h[j].head) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
