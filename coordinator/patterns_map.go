package coordinator

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"pplproxy/internal/diag"
	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	register(func(ctx context.Context, x *Execution, n *plan.MaskedLineCounts) (plan.Rows, error) {
		return x.countSequences(ctx, n, nil)
	})
}

func patternMethod(name string) (pattern.Method, error) {
	method, ok := pattern.Lookup(name)
	if !ok {
		return nil, fmt.Errorf("no pattern method %q", name)
	}
	return method, nil
}

// maskedLine is one row as the patterns command sees it.
type maskedLine struct {
	keys    value.Row
	line    value.Value
	place   value.Row
	present bool
	// identity is the encoded keys and then, from sequenceAt on, the sequence.
	identity   []byte
	sequenceAt int
}

func (l *maskedLine) sequence() value.Value {
	if !l.present {
		return value.Null
	}
	return value.OfString(string(l.identity[l.sequenceAt:]))
}

// lineMasker masks the rows of a batch on all cores.
type lineMasker struct {
	reads   evaluators // the keys, the line and the place
	keys    int
	maskers []pattern.Masker
	buffers [][]byte
	cells   arena
	lines   []maskedLine
}

// linesPerWorker is the least that is worth a goroutine.
const linesPerWorker = 256

func (x *Execution) lineMasker(n *plan.MaskedLineCounts) (*lineMasker, error) {
	method, err := patternMethod(n.Method)
	if err != nil {
		return nil, err
	}
	c := x.compiler(n.Input.Columns())
	m := &lineMasker{reads: c.exprs(plan.Operands(n)), keys: len(n.Keys), maskers: make([]pattern.Masker, runtime.GOMAXPROCS(0))}
	m.buffers = make([][]byte, len(m.maskers))
	for i := range m.maskers {
		if m.maskers[i], err = method.NewMasker(n.Expression, x.Env.RegexTime); err != nil {
			return nil, err
		}
	}
	return m, c.err
}

// mask returns a line per row, valid until the next call.
func (m *lineMasker) mask(batch []value.Row) ([]maskedLine, error) {
	m.cells.reset(len(batch), len(m.reads))
	m.lines = m.lines[:0]
	for _, row := range batch {
		cells := m.cells.row(len(m.reads))
		if err := m.reads.into(cells, row); err != nil {
			return nil, err
		}
		m.lines = append(m.lines, maskedLine{keys: cells[:m.keys], line: cells[m.keys], place: cells[m.keys+1:]})
	}
	var workers errgroup.Group
	worker := 0
	for share := range slices.Chunk(m.lines, max(linesPerWorker, len(batch)/len(m.maskers)+1)) {
		own := worker
		workers.Go(func() error { return m.maskShare(own, share) })
		worker++
	}
	return m.lines, workers.Wait()
}

func (m *lineMasker) maskShare(worker int, lines []maskedLine) (err error) {
	defer diag.Recover(&err)
	buffer := m.buffers[worker][:0]
	for i := range lines {
		l, start := &lines[i], len(buffer)
		text, present := pattern.LineOf(l.line)
		sequence, err := m.maskers[worker](text)
		if err != nil {
			return err
		}
		buffer = value.AppendKey(appendRowKey(buffer, l.keys), value.OfBool(present))
		l.present, l.sequenceAt = present, len(buffer)-start
		buffer = append(buffer, sequence...)
		l.identity = buffer[start:]
	}
	m.buffers[worker] = buffer
	return nil
}

// sequenceCounter counts in a hash table, and hands the table on whenever memory
// is refused: the reduce adds up partial counts anyway.
type sequenceCounter struct {
	input      plan.Rows
	masker     *lineMasker
	maxSamples int
	keep       *rowBuffer // if set, gets every input row
	memory     *Reservation
	table      map[string]*sequenceCount
	rows       int64
	place      []byte
	ready      []value.Row
	batch      []value.Row
	ended      bool
}

type sequenceCount struct {
	head    value.Row // keys and sequence
	lines   int64
	samples []value.Value
}

func (x *Execution) countSequences(ctx context.Context, n *plan.MaskedLineCounts, keep *rowBuffer) (plan.Rows, error) {
	masker, err := x.lineMasker(n)
	if err != nil {
		return nil, err
	}
	input, err := x.Open(ctx, n.Input)
	if err != nil {
		return nil, err
	}
	return &sequenceCounter{input: input, masker: masker, maxSamples: n.MaxSamples, keep: keep, memory: x.Pool.Reserve()}, nil
}

func (c *sequenceCounter) Next(ctx context.Context) ([]value.Row, error) {
	clear(c.batch) // the reduce has its copies by now
	if len(c.ready) == 0 && !c.ended {
		if err := c.fill(ctx); err != nil {
			return nil, err
		}
	}
	size := min(len(c.ready), plan.BatchSize)
	c.batch, c.ready = c.ready[:size:size], c.ready[size:]
	return c.batch, nil
}

func (c *sequenceCounter) fill(ctx context.Context) error {
	c.memory.Release()
	c.table, c.ready = map[string]*sequenceCount{}, nil
	for room := true; room && !c.ended; {
		batch, err := c.input.Next(ctx)
		if err != nil {
			return err
		}
		grown, err := c.add(batch)
		if err != nil {
			return err
		}
		room, c.ended = c.memory.Grow(grown), len(batch) == 0
	}
	for _, count := range c.table {
		c.ready = append(c.ready, append(count.head, value.OfLong(count.lines), value.OfArray(count.samples)))
	}
	c.table = nil
	return nil
}

func (c *sequenceCounter) add(batch []value.Row) (grown int64, err error) {
	lines, err := c.masker.mask(batch)
	if err != nil {
		return 0, err
	}
	for i := range lines {
		l := &lines[i]
		count := c.table[string(l.identity)]
		if count == nil {
			count = &sequenceCount{head: append(l.keys.Clone(), l.sequence())}
			c.table[string(l.identity)] = count
			grown += 2*count.head.Size() + accumulatorSize
		}
		count.lines++
		if l.present && c.maxSamples > 0 {
			grown += c.offerSample(count, l)
		}
		c.rows++
		if c.keep != nil {
			if err := c.keep.add(batch[i]); err != nil {
				return 0, err
			}
		}
	}
	return grown, nil
}

// offerSample keeps a line if it is among the first, and returns the bytes that adds.
func (c *sequenceCounter) offerSample(count *sequenceCount, l *maskedLine) int64 {
	c.place = plan.AppendPlace(plan.AppendPlace(c.place[:0], l.place...), value.OfLong(c.rows))
	at := len(count.samples)
	for at > 0 && string(c.place) < count.samples[at-1].Text() {
		at--
	}
	if at >= c.maxSamples {
		return 0
	}
	sample := plan.NewSample(c.place, l.line)
	grown := sample.Size()
	if last := c.maxSamples - 1; len(count.samples) > last {
		count.samples, grown = count.samples[:last], grown-count.samples[last].Size()
	}
	count.samples = slices.Insert(count.samples, at, sample)
	return grown
}

func (c *sequenceCounter) Close() {
	c.input.Close()
	c.memory.Release()
}
