package columns

import (
	"cmp"
	"container/heap"
	"context"
	"slices"
	"sync"

	"pplproxy/plan"
)

// InOrder serves the rows by sequence number, and then by rank. It also returns about how much memory that
// takes: a stored block is held from its first number to its last.
func (s *Scan) InOrder() (_ plan.Blocks, bytes int64) {
	m := &merge{waiting: s.blocks(), made: map[int]*gathered{}}
	slices.SortFunc(m.waiting, func(a, b stored) int { return cmp.Compare(a.first, b.first) })
	rows := 0
	for _, block := range m.waiting {
		rows += block.rows
	}
	m.count = (rows + blockRows - 1) / blockRows
	return m, mostHeld(m.waiting)
}

// mostHeld takes blocks in the order of their first numbers.
func mostHeld(blocks []stored) (most int64) {
	ending := slices.SortedFunc(slices.Values(blocks), func(a, b stored) int { return cmp.Compare(a.last, b.last) })
	var held int64
	for _, block := range blocks {
		for ; ending[0].last < block.first; ending = ending[1:] {
			held -= ending[0].decodedBytes()
		}
		held += block.decodedBytes()
		most = max(most, held)
	}
	return most
}

func (b *stored) decodedBytes() int64 {
	const perNumber, perValue = 10, 24
	bytes := b.rows * perNumber
	for i := range b.scan.Columns {
		bytes += b.rows*perValue + b.run.columns[b.nameOf(i)].chunks[b.place].size
	}
	return int64(bytes)
}

// merge puts the rows in order from their numbers alone. Whoever reads a block decodes its columns.
type merge struct {
	count int

	mu      sync.Mutex
	waiting []stored
	open    lanes
	// next is the first block that is not made yet, and made has those that nobody has asked for yet.
	next int
	made map[int]*gathered
	err  error
}

// lane is a stored block with rows left.
type lane struct {
	number  int64 // of the next row
	rank    int
	numbers []int64
	rows    []uint16
	source  *shared
	// place is where source stands in the sources of block, the last that took a row.
	block *gathered
	place uint16
}

func (m *merge) Count() int { return m.count }

func (*merge) Close() {}

func (m *merge) Block(_ context.Context, i int) (plan.Block, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; m.next <= i && m.err == nil; m.next++ {
		m.made[m.next], m.err = m.gather()
	}
	if m.err != nil {
		return nil, m.err
	}
	block := m.made[i]
	delete(m.made, i)
	return block, nil
}

func (m *merge) gather() (*gathered, error) {
	block := &gathered{picks: make([]pick, 0, blockRows)}
	for len(block.picks) < blockRows {
		for len(m.waiting) > 0 && (len(m.open) == 0 || m.waiting[0].first <= m.open[0].number) {
			if err := m.openNext(); err != nil {
				return nil, err
			}
		}
		if len(m.open) == 0 {
			break
		}
		l := m.open[0]
		if l.block != block {
			l.block = block
			l.place = uint16(len(block.sources))
			block.sources = append(block.sources, l.source)
		}
		block.picks = append(block.picks, pick{l.place, l.rows[0]})
		if l.rows = l.rows[1:]; len(l.rows) == 0 {
			heap.Pop(&m.open)
			continue
		}
		l.number = l.numbers[l.rows[0]]
		m.open.sinkFirst()
	}
	return block, nil
}

func (m *merge) openNext() error {
	block := &m.waiting[0]
	m.waiting = m.waiting[1:]
	rows, err := block.passing()
	if err != nil || len(rows) == 0 {
		return err
	}
	raw, err := block.numbers.expand(block.run.file)
	if err != nil {
		return err
	}
	numbers := readNumbers(raw, block.rows)
	heap.Push(&m.open, &lane{number: numbers[rows[0]], rank: block.part.Rank, numbers: numbers, rows: rows, source: newShared(block)})
	return nil
}

// lanes is a heap with the next row's lane first.
type lanes []*lane

func (h lanes) Len() int { return len(h) }

func (h lanes) Less(i, j int) bool {
	return h[i].number < h[j].number || (h[i].number == h[j].number && h[i].rank < h[j].rank)
}

func (h lanes) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *lanes) Push(l any) { *h = append(*h, l.(*lane)) }

func (h *lanes) Pop() any {
	last := len(*h) - 1
	l := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return l
}

// sinkFirst is heap.Fix of the first lane without its calls through an interface, since it runs for each row.
func (h lanes) sinkFirst() {
	for at, child := 0, 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h.Less(child+1, child) {
			child++
		}
		if !h.Less(child, at) {
			return
		}
		h.Swap(at, child)
	}
}
