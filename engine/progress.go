package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
	"pplproxy/pushdown/read"
)

// slowRead is how long a read runs before its documents are counted. So a quick query costs no more requests for being watched.
const slowRead = 200 * time.Millisecond

// progress measures how many of the documents that a query must get through are behind it. What it cannot see, it does not count.
type progress struct {
	// ctx ends with the attempt.
	ctx     context.Context
	query   *Query
	advance func(share float64)
	total   func() float64
	// hasSeveralReads is set if the end of a read tells more than that the query is about to end.
	hasSeveralReads bool
	// isLong gets a value when the query turns out to have much to read.
	isLong chan struct{}

	mu sync.Mutex
	// base is the share that was done before the reads below top began.
	base float64
	top  *reading
}

func newProgress(ctx context.Context, q *Query, advance func(share float64)) *progress {
	p := &progress{ctx: ctx, query: q, advance: advance, top: &reading{}, isLong: make(chan struct{}, 1)}
	plan.Walk(q.Plan.Root, nil, func(n plan.Node) {
		_, isDiff := n.(*plan.Diff)
		p.hasSeveralReads = p.hasSeveralReads || isDiff || len(plan.Inputs(n)) > 1
	})
	p.total = sync.OnceValue(func() float64 { return p.documentsOf(q.Plan.Root) })
	return p
}

// reached says that a share of all work is done, whatever the reads so far have told.
func (p *progress) reached(share float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.base = share
	p.top = &reading{}
	p.advance(share)
}

// NoteRead is for a link of the chain that reads the documents of a scan by itself. It says that a further share of them has been read.
func (q *Query) NoteRead(share float64) {
	p := q.progress
	if p == nil {
		return
	}
	select {
	case p.isLong <- struct{}{}:
	default:
	}
	scans := countScans(q.Plan.Root)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.base += share / float64(max(scans, 1))
	p.advance(p.base)
}

func countScans(root plan.Node) (scans int) {
	plan.Walk(root, nil, func(n plan.Node) {
		if _, ok := n.(*plan.Scan); ok {
			scans++
		}
	})
	return scans
}

// documentsOf counts the documents that a logical plan reads, as often as it reads them.
func (p *progress) documentsOf(n plan.Node) (documents float64) {
	if partial.RowByRow(n) != nil {
		for _, work := range p.query.workOf(p.ctx, n) {
			work.YieldsDocuments = false
			documents, _, _ = work.Size(p.ctx, p.query.engine.Clusters) // without it there is no progress to show
		}
		return documents
	}
	for _, input := range plan.Inputs(n) {
		documents += p.documentsOf(input)
	}
	switch n := n.(type) {
	case *plan.Diff:
		documents *= float64(2 * (1 + len(n.Fields) + len(n.Lines)))
	case *plan.Labels:
		documents *= 2
	}
	return documents
}

// workOf lists the reads of a logical plan.
func (q *Query) workOf(ctx context.Context, n plan.Node) (all []read.Work) {
	pushed, err := q.Push(ctx, n)
	if err != nil {
		return nil
	}
	plan.Walk(pushed.Root, nil, func(n plan.Node) {
		if fetch, ok := n.(*plan.Fetch); ok {
			if work, ok := read.WorkOf(fetch.Reader); ok {
				all = append(all, work)
			}
		}
	})
	return all
}

// measured returns a physical plan whose reads count as parts of another, or with nil as parts of the query. p may be nil.
func (p *progress) measured(n plan.Node, within *reading) plan.Node {
	if p == nil {
		return n
	}
	if fetch, ok := n.(*plan.Fetch); ok {
		measured := *fetch
		measured.Reader = &measuredReader{Reader: fetch.Reader, progress: p, within: within}
		return &measured
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return p.measured(input, within) })
}

// reading is one run of a reader. The progress's mutex guards it.
type reading struct {
	within *reading
	// documents, expected and total are 0 until counted. The rows that are expected stand for the documents, and total is the query's.
	documents, expected, total float64
	rows                       float64
	hasEnded                   bool
	// done is in documents, and below is that of the reads that this one has started.
	done, below float64
}

// change applies a change to a reading, and passes on what that means.
func (p *progress) change(r *reading, change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	total := r.total
	for ; r.within != nil; r = r.within {
		done := r.below
		switch {
		case r.documents > 0 && r.hasEnded:
			done = r.documents
		case r.expected > 0:
			done = min(max(done, r.documents*r.rows/r.expected), r.documents)
		case r.documents > 0:
			done = min(done, r.documents)
		}
		r.within.below += done - r.done
		r.done = done
	}
	if r == p.top && total > 0 {
		p.advance(p.base + r.below/total)
	}
}

func (p *progress) count(r *reading, work read.Work) {
	defer diag.Recover(new(error)) // the answer stands without it
	documents, rows, err := work.Size(p.ctx, p.query.engine.Clusters)
	if err != nil {
		return
	}
	total := p.total()
	p.change(r, func() {
		r.documents = documents * float64(work.Passes)
		r.total = total
		if work.YieldsDocuments {
			r.expected = rows
		}
	})
}

type measuredReader struct {
	plan.Reader
	progress *progress
	within   *reading
}

func (m *measuredReader) String() string { return fmt.Sprint(m.Reader) }

// Open implements plan.Reader.
func (m *measuredReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	p, r := m.progress, &reading{within: m.within}
	if r.within == nil {
		p.mu.Lock()
		r.within = p.top
		p.mu.Unlock()
	}
	stopTimer := func() bool { return false }
	if work, ok := read.WorkOf(m.Reader); ok && (work.YieldsDocuments || p.hasSeveralReads) {
		stopTimer = time.AfterFunc(slowRead, func() { p.count(r, work) }).Stop
	}
	rows, err := m.Reader.Open(ctx, func(ctx context.Context, n plan.Node) (plan.Rows, error) { return run(ctx, p.measured(n, r)) })
	if err != nil {
		stopTimer()
		return nil, err
	}
	return &measuredRows{Rows: rows, progress: p, reading: r, stopTimer: stopTimer}, nil
}

type measuredRows struct {
	plan.Rows
	progress  *progress
	reading   *reading
	stopTimer func() bool
}

func (m *measuredRows) Next(ctx context.Context) ([]value.Row, error) {
	batch, err := m.Rows.Next(ctx)
	m.progress.change(m.reading, func() {
		m.reading.rows += float64(len(batch))
		m.reading.hasEnded = err == nil && len(batch) == 0
	})
	return batch, err
}

// Blocks lets a source that has blocks hand them over.
func (m *measuredRows) Blocks() (plan.Blocks, bool) { return plan.BlocksOf(m.Rows) }

func (m *measuredRows) Close() {
	m.stopTimer()
	m.Rows.Close()
}
