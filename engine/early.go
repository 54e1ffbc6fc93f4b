package engine

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
)

// A watched query that sums up many documents is read in rounds, from one steady view. Each round takes thin strips of
// time from all over the window, and after each the rest of the plan runs over what has been merged so far. The last round
// takes every document that no other did, so the answer is the plain one. A query that cannot be merged, or cannot have
// such a view, runs once over the first round's documents as a preview, and then plainly.

// summary is a plan that sums up a source.
type summary struct {
	*source
	root plan.Node
	// node is the step above the source, and step how that splits, or nil if it does not.
	node plan.Node
	step *partial.Step
}

// firstInputs lists n, its first input, the first input of that, and so on.
func firstInputs(n plan.Node) []plan.Node {
	if inputs := plan.Inputs(n); len(inputs) > 0 {
		return append([]plan.Node{n}, firstInputs(inputs[0])...)
	}
	return []plan.Node{n}
}

func sumsUp(n plan.Node) bool {
	switch n.(type) {
	case *plan.Aggregate, *plan.MaskedLineCounts:
		return true
	}
	return false
}

func summarizes(root plan.Node) bool { return slices.ContainsFunc(firstInputs(root), sumsUp) }

// replaced returns a plan with another node in the place of one of its firstInputs.
func replaced(root, old, with plan.Node) plan.Node {
	if root == old {
		return with
	}
	isFirst := true
	return plan.MapInputs(root, func(input plan.Node) plan.Node {
		if isFirst {
			isFirst = false
			return replaced(input, old, with)
		}
		return input
	})
}

// summaryOf returns nil unless a share of a plan's documents tells something of its answer.
func summaryOf(root plan.Node) *summary {
	steps := firstInputs(root)
	at := slices.IndexFunc(steps, func(n plan.Node) bool { return scansBelow(n) != nil })
	if at < 1 {
		return nil
	}
	s := &summary{source: sourceOf(steps[at]), root: root, node: steps[at-1]}
	var lowest plan.Node
	for _, n := range slices.Backward(steps[:at]) {
		if _, stops := n.(*plan.Limit); stops || sumsUp(n) {
			lowest = n
			break
		}
	}
	if s.source == nil || !sumsUp(lowest) {
		return nil
	}
	s.step = s.split()
	if groups, ok := lowest.(*plan.Aggregate); ok && s.step == nil {
		if exposed := pushdown.OverMaskedLineCounts(groups); exposed != nil {
			if counted := summaryOf(replaced(root, groups, exposed)); counted != nil && counted.step != nil {
				return counted
			}
		}
	}
	if s.step == nil && !s.isAllOf(root) { // a preview would read the other sources whole
		return nil
	}
	return s
}

// split returns nil unless the step above the source merges to just what it gives in one piece.
func (s *summary) split() *partial.Step {
	groups, isAggregate := s.node.(*plan.Aggregate)
	switch {
	case !sumsUp(s.node):
		return nil
	case isAggregate && slices.ContainsFunc(groups.Measures, func(m plan.Measure) bool { return m.Fn.HasState && !m.Fn.AnyOrder }):
		return nil // a sketch of percentiles depends on the order of its values
	case isAggregate:
		// An aggregate splits alike over any input, such as that of several clusters.
		step := partial.SplitStep(plan.WithInput(groups, s.scans[0]))
		if step != nil {
			step.Input = s.rows
		}
		return step
	}
	step := partial.SplitStep(s.node)
	// A shrunk shard repeats sequence numbers, and only a read of it whole puts such rows in order.
	if step != nil && step.PlacesRows && !step.Scan.Table.Everywhere(func(index schema.Index) bool { return !index.IsResized }) {
		return nil
	}
	return step
}

func (w *watch) mayReadEarly(q *Query) bool {
	return w.Early && q.Allows(earlyRows) && (q.Force == "" || q.Force == earlyRows)
}

// open starts the query's plan: over kept columns if those pay, else in rounds if those do, and else plainly.
func (w *watch) open(ctx context.Context, q *Query) (plan.Rows, error) {
	defer w.stopPreview()
	s, newest := summaryOf(q.Root), newestFirstOf(q.Root)
	if !w.mayReadEarly(q) || (s == nil && newest == nil) {
		return q.Open(ctx, q.Root)
	}
	root, err := q.overKept(ctx)
	if err != nil {
		return nil, err
	}
	q = q.With(func(q *Query) { q.Kept = nil }) // it has been asked about the whole, and must not count each round
	if root != nil {
		return q.Open(ctx, root)
	}
	w.stopPreview()
	if s != nil {
		root = w.summarize(ctx, q, s)
	} else {
		root = w.newestFirst(ctx, q, newest)
	}
	if root == nil {
		w.release()
		return q.Open(ctx, q.Root)
	}
	cluster.NoteStrategy(ctx, string(earlyRows))
	return q.withoutSamples().Open(ctx, root)
}

// overKept returns nil unless kept columns serve the query.
func (q *Query) overKept(ctx context.Context) (plan.Node, error) {
	if q.Kept == nil {
		return nil, nil
	}
	pushed, err := q.Push(ctx, q.Root)
	if err != nil {
		return nil, err
	}
	return q.Kept(ctx, q, q.Root, pushed), nil
}

// summarize reads rounds, and returns the plan that reads what is left and gives the answer. It is nil if the plain plan must.
func (w *watch) summarize(ctx context.Context, q *Query, s *summary) plan.Node {
	works := q.workOf(ctx, s.node)
	t := q.timelineOf(ctx, s.source, works)
	if t == nil {
		return nil
	}
	scans := slices.ContainsFunc(works, func(w read.Work) bool { return w.YieldsDocuments })
	var steady *view
	if s.step != nil && (scans || !s.step.HoldsState) { // a cluster hands over no sketches
		if steady = w.pin(ctx, s.source); steady == nil {
			steady = q.countedView(ctx, works, t)
		}
	}
	if steady == nil {
		w.preview(ctx, q, s, t)
		return nil
	}
	r := &rounds{watch: w, summary: s, query: q.withoutSamples(), timeline: t, view: steady, memory: q.Reserve()}
	w.held = append(w.held, r.memory.Release)
	root, err := r.run(ctx)
	if err != nil { // if it is the query's own, the plain plan meets it again
		slog.Debug("a watched query runs without rounds", "error", err)
		q.progress.reached(0)
	}
	return root
}

// withoutSamples is for the reads of rounds, which are small or follow one that has shown their groups.
func (q *Query) withoutSamples() *Query {
	return q.With(func(q *Query) { q.off = q.off.With(read.Samples) })
}

// preview shows the answer over the documents of a first round.
func (w *watch) preview(ctx context.Context, q *Query, s *summary, t *timeline) {
	if !s.isAllOf(s.root) {
		return
	}
	guess := q.paceOf(t).to
	strips := t.strips(0, guess)
	w.show(ctx, q.withoutSamples(), s.narrowed(s.root, &strips, nil), t.shareOf(ctx, strips, guess))
}

// slowChain is how long the chain may work on a query by itself, as on slices or kept columns, before a preview is made beside it.
const slowChain = 500 * time.Millisecond

// previewIfSlow returns what ends the preview and waits for that.
func (w *watch) previewIfSlow(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	wait := catalog.Beside(func() (struct{}, error) {
		select {
		case <-time.After(slowChain):
		case <-w.query.progress.isLong:
		case <-ctx.Done():
		}
		if ctx.Err() == nil && w.mayReadEarly(w.query) {
			w.previewBeside(ctx, w.query)
		}
		return struct{}{}, nil
	})
	return sync.OnceFunc(func() {
		cancel()
		_, _ = wait() // the answer stands without it
	})
}

func (w *watch) previewBeside(ctx context.Context, q *Query) {
	if s := summaryOf(q.Root); s != nil {
		if t := q.timelineOf(ctx, s.source, q.workOf(ctx, s.node)); t != nil {
			w.preview(ctx, q, s, t)
		}
	}
}

// show gives the watcher the rows of a plan as an early answer. The final one stands without it, and has its own warnings.
func (w *watch) show(ctx context.Context, q *Query, root plan.Node, share float64) {
	ctx, _ = diag.WithWarnings(ctx)
	memory := q.Reserve()
	defer memory.Release()
	early := &Result{}
	unmeasured := q.With(func(q *Query) { q.progress = nil })
	rows, err := unmeasured.Open(ctx, &plan.Limit{Input: root, Count: q.Env.Settings.SizeLimit})
	if err == nil {
		err = plan.Drain(ctx, rows, func(row value.Row) error {
			early.Rows = append(early.Rows, q.shown(row.Clone()))
			return memory.Need(row.Size())
		})
	}
	if err == nil {
		err = early.finishColumns(q.Plan.Outputs, memory)
	}
	if err == nil {
		err = w.begin()
	}
	if err == nil {
		err = w.to.Show(early, share)
	}
	if err != nil {
		slog.Debug("an early answer is left out", "error", err)
	}
}
