package engine

import (
	"context"
	"math"
	"slices"
	"time"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown/read"
)

// newestFirst is a plan that sorts a source by its time, descending. Where a costly filter would have to see every document before
// the first row, the source is read in rounds instead, from the newest times back. Each round is sorted apart, and its rows are final.
// A document with several times sorts by its latest, and that is the one by which a round finds it first.
type newestFirst struct {
	*source
	root plan.Node
	// sorted is the sort with the steps above it that treat each row alone, of whose rows only the first wanted are needed.
	sorted plan.Node
	wanted int
}

func newestFirstOf(root plan.Node) *newestFirst {
	n := &newestFirst{root: root, sorted: root, wanted: math.MaxInt}
	step := plan.Below(root, plan.TreatsRowsAlone)
	for limit, ok := step.(*plan.Limit); ok; limit, ok = step.(*plan.Limit) {
		n.sorted = limit.Input
		n.wanted = limit.Offset + min(limit.Count, math.MaxInt-limit.Offset)
		step = plan.Below(limit.Input, plan.TreatsRowsAlone)
	}
	sort, ok := step.(*plan.Sort)
	if !ok || len(sort.Keys) == 0 || !sort.Keys[0].Descending {
		return nil
	}
	scans := scansBelow(sort.Input)
	column, _ := sort.Keys[0].Value.(*plan.Column)
	if len(scans) != 1 {
		return nil
	}
	n.source = &source{rows: sort.Input, scans: scans, path: scans[0].PathOf(column)}
	isKey := func(f plan.ScanField) bool { return f.Column == column && n.isTime(f) }
	if !slices.ContainsFunc(scans[0].Fields, isKey) || !scans[0].Table.Field(n.path).IsIndexedTime() || !n.isAllOf(root) {
		return nil
	}
	return n
}

// newestFirst returns nil if the plain plan is as good: the index can hand over the newest documents at once.
func (w *watch) newestFirst(ctx context.Context, q *Query, n *newestFirst) plan.Node {
	works := q.workOf(ctx, n.sorted)
	if q.Force != earlyRows && !slices.ContainsFunc(works, func(w read.Work) bool { return w.IsScripted }) {
		return nil
	}
	t := q.timelineOf(ctx, n.source, works)
	if t == nil {
		return nil
	}
	pinned := w.pin(ctx, n.source)
	if pinned == nil {
		return nil
	}
	reader := &newestReader{newestFirst: n, query: q, timeline: t, pinned: pinned}
	return replaced(n.root, n.sorted, &plan.Fetch{Output: n.sorted.Columns(), Reader: reader})
}

type newestReader struct {
	*newestFirst
	query    *Query
	timeline *timeline
	pinned   *view
}

func (r *newestReader) String() string { return "NewestFirst" }

// Explain implements plan.Reader.
func (r *newestReader) Explain(context.Context) (plan.Reading, error) {
	return plan.Reading{Source: r.timeline.table.String(), Strategy: string(earlyRows), Fields: []string{}, Requests: []any{}}, nil
}

// Open implements plan.Reader.
func (r *newestReader) Open(context.Context, plan.Runner) (plan.Rows, error) {
	return &newestRows{newestReader: r, pace: r.query.paceOf(r.timeline), left: r.wanted}, nil
}

type newestRows struct {
	*newestReader
	pace *pace
	left int
	// round is nil between two rounds.
	round   plan.Rows
	started time.Time
}

func (r *newestRows) Next(ctx context.Context) (_ []value.Row, err error) {
	for r.left > 0 {
		if r.round == nil {
			r.started = time.Now()
			if r.round, err = r.query.Open(ctx, r.roundPlan()); err != nil {
				r.round = nil
				return nil, err
			}
		}
		batch, err := r.round.Next(ctx)
		if err != nil || len(batch) > 0 {
			r.left -= len(batch)
			return batch, err
		}
		r.Close()
		if r.pace.isLast() {
			r.left = 0
		}
		r.query.progress.reached(r.pace.to)
		r.pace.next(time.Since(r.started))
	}
	return nil, nil
}

func (r *newestRows) roundPlan() plan.Node {
	var before times
	if r.pace.from > 0 {
		before = r.timeline.since(r.pace.from)
	}
	var some *times
	if !r.pace.isLast() {
		some = new(r.timeline.since(r.pace.to))
	}
	round := r.pinned.of(r.narrowed(r.sorted, some, before))
	if r.wanted < math.MaxInt {
		round = &plan.Limit{Input: round, Count: r.left}
	}
	return &plan.Project{Input: round, Keep: r.sorted.Columns()}
}

func (r *newestRows) Close() {
	if r.round != nil {
		r.round.Close()
		r.round = nil
	}
}
