package coordinator

import (
	"container/heap"
	"slices"

	"pplproxy/internal/value"
)

// shortestRun is what a sorter holds even when the pool has nothing left, since
// runs of single rows would cost more memory to merge than they save.
const shortestRun = 256 << 10

// sorter is a stable sort that spills sorted runs when memory is refused.
type sorter struct {
	compare func(a, b value.Row) int
	memory  *Reservation
	held    []value.Row
	disk    *spillFile
	runEnds []int64
	// unreserved is the size of the held rows that the pool refused.
	unreserved int64

	// top, if positive, says that only so many first rows will be read.
	top    int
	cutoff value.Row // no row that sorts at or after it can be among those
}

func (p *Pool) newSorter(compare func(a, b value.Row) int) *sorter {
	return &sorter{compare: compare, memory: p.Reserve()}
}

// byPrefix orders rows by their first n cells, ascending.
func byPrefix(n int) func(a, b value.Row) int {
	return func(a, b value.Row) int { return slices.CompareFunc(a[:n], b[:n], value.Compare) }
}

// add keeps a clone of row.
func (s *sorter) add(row value.Row) error {
	if s.cutoff != nil && s.compare(row, s.cutoff) >= 0 {
		return nil
	}
	return s.adopt(row.Clone())
}

// adopt keeps row itself, which must share no memory with a page.
func (s *sorter) adopt(row value.Row) error {
	s.held = append(s.held, row)
	if size := row.Size(); !s.memory.Grow(size) {
		if s.unreserved += size; s.memory.held+s.unreserved >= min(shortestRun, s.memory.pool.SpillAfter) {
			return s.spill()
		}
	}
	if s.top > 0 && len(s.held)/2 > s.top {
		s.sortHeld()
		s.memory.Release()
		for _, kept := range s.held {
			if !s.memory.Grow(kept.Size()) {
				return s.spill()
			}
		}
	}
	return nil
}

func (s *sorter) sortHeld() {
	mergeSort(s.held, make([]value.Row, len(s.held)/2), s.compare)
	if s.top > 0 && len(s.held) >= s.top {
		clear(s.held[s.top:])
		s.held, s.cutoff = s.held[:s.top], s.held[s.top-1]
	}
}

// mergeSort is stable, and with room for half the rows several times faster than the standard library's sort in place.
func mergeSort(rows, room []value.Row, compare func(a, b value.Row) int) {
	const few = 8
	if len(rows) <= few {
		slices.SortStableFunc(rows, compare)
		return
	}
	half := len(rows) / 2
	mergeSort(rows[:half], room, compare)
	mergeSort(rows[half:], room, compare)
	if compare(rows[half-1], rows[half]) <= 0 {
		return
	}
	left, right := room[:copy(room, rows[:half])], rows[half:]
	for at := 0; len(left) > 0; at++ {
		if len(right) > 0 && compare(right[0], left[0]) < 0 {
			rows[at], right = right[0], right[1:]
		} else {
			rows[at], left = left[0], left[1:]
		}
	}
}

func (s *sorter) spill() (err error) {
	if s.disk == nil {
		if s.disk, err = s.memory.pool.newSpillFile(); err != nil {
			return err
		}
	}
	s.sortHeld()
	for _, row := range s.held {
		if err := s.disk.write(row); err != nil {
			return err
		}
	}
	s.held, s.unreserved, s.runEnds = nil, 0, append(s.runEnds, s.disk.size)
	s.memory.Release()
	return nil
}

// sorted ends the input and returns the rows in order.
func (s *sorter) sorted() cursor {
	s.sortHeld()
	var runs []cursor
	var start int64
	for _, end := range s.runEnds {
		runs, start = append(runs, s.disk.readBuffered(start, end, min(spillBuffer, mergeBuffers/int64(len(s.runEnds))))), end
	}
	return merge(s.compare, append(runs, cursorOver(s.held))...)
}

func (s *sorter) close() {
	s.memory.Release()
	s.disk.close()
}

// merge joins sorted cursors. On a tie the earlier cursor comes first.
func merge(compare func(a, b value.Row) int, runs ...cursor) cursor {
	if len(runs) == 1 {
		return runs[0]
	}
	h := &runHeap{compare: compare}
	waiting := make([]int, len(runs))
	for i := range waiting {
		waiting[i] = i
	}
	return func() (value.Row, error) {
		for _, run := range waiting {
			if row, err := runs[run](); err != nil {
				return nil, err
			} else if row != nil {
				heap.Push(h, runHead{row, run})
			}
		}
		waiting = waiting[:0]
		if h.Len() == 0 {
			return nil, nil
		}
		first := h.heads[0]
		heap.Pop(h)
		waiting = append(waiting, first.run)
		return first.row, nil
	}
}

type runHead struct {
	row value.Row
	run int
}

type runHeap struct {
	heads   []runHead
	compare func(a, b value.Row) int
}

func (h *runHeap) Len() int      { return len(h.heads) }
func (h *runHeap) Swap(i, j int) { h.heads[i], h.heads[j] = h.heads[j], h.heads[i] }
func (h *runHeap) Push(head any) { h.heads = append(h.heads, head.(runHead)) }

func (h *runHeap) Pop() any {
	h.heads = h.heads[:len(h.heads)-1]
	return nil
}

func (h *runHeap) Less(i, j int) bool {
	order := h.compare(h.heads[i].row, h.heads[j].row)
	return order < 0 || (order == 0 && h.heads[i].run < h.heads[j].run)
}
