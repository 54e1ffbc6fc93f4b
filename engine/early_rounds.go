package engine

import (
	"context"
	"errors"
	"math"
	"time"

	"pplproxy/catalog"
	"pplproxy/coordinator"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// rounds is a summary on its way.
type rounds struct {
	*summary
	watch    *watch
	query    *Query
	timeline *timeline
	view     *view
	memory   *coordinator.Reservation
	// merged has the step's pieces for the times that were read.
	merged []value.Row
	read   times
	// isEven is set once a round has had the share of the documents that it was meant to. Later ones are then not counted.
	isEven bool
}

const (
	// With more groups in the first round, a plain aggregate has better ways than to hand over all of them.
	mostFirstGroups = 5_000
	mostMergedRows  = 200_000
)

var errTooManyGroups = errors.New("there are too many groups to merge in rounds")

// run returns the plan that gives the answer. In a point in time, that reads the last round, and so can spill.
func (r *rounds) run(ctx context.Context) (plan.Node, error) {
	_, isAggregate := r.node.(*plan.Aggregate)
	for p := r.query.paceOf(r.timeline); !p.isLast(); {
		started, isFirst := time.Now(), p.from == 0
		err := r.readRound(ctx, p.from, p.to)
		took := time.Since(started)
		switch {
		case errors.Is(err, errTooManyGroups) && !isFirst && r.view.check == nil:
			return r.answerFrom(r.pieces(nil)), nil
		case err == nil && isFirst && isAggregate && len(r.merged) > mostFirstGroups:
			err = errTooManyGroups
		case err == nil && isFirst && r.view.check != nil: // while little is lost
			err = r.view.check(ctx)
		}
		if err != nil {
			return nil, err
		}
		p.next(took)
	}
	if r.view.check == nil {
		return r.answerFrom(r.pieces(nil)), nil
	}
	err := r.merge(ctx, nil)
	if err == nil {
		err = r.view.check(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r.answerFrom(r.soFar()), nil
}

// readRound reads the strips between two shares, and shows the answer so far.
func (r *rounds) readRound(ctx context.Context, from, to float64) error {
	through := r.timeline.strips(0, to)
	share := func() (float64, error) { return to, nil }
	if !r.isEven {
		share = catalog.Beside(func() (float64, error) { return r.timeline.shareOf(ctx, through, to), nil })
	}
	if err := r.merge(ctx, new(r.timeline.strips(from, to))); err != nil {
		return err
	}
	r.read = through
	done, _ := share()
	r.isEven = math.Abs(done-to) <= to/50
	if r.isAllOf(r.root) {
		r.watch.show(ctx, r.query, r.answerFrom(r.soFar()), done)
	}
	r.query.progress.reached(done)
	return nil
}

func (r *rounds) soFar() plan.Node { return &plan.Values{Output: r.step.Columns, Rows: r.merged} }

// pieces returns what has been merged, and the piece for some more times, or with nil for all that is left.
func (r *rounds) pieces(more *times) plan.Node {
	columns := r.step.Columns
	part := r.view.of(r.step.Part(r.narrowed(r.step.Input, more, r.read), nil))
	return &plan.Union{Output: columns, Arms: []plan.Arm{
		{Input: r.soFar(), Values: plan.Exprs(columns)},
		{Input: part, Values: plan.Exprs(columns)},
	}}
}

func (r *rounds) answerFrom(pieces plan.Node) plan.Node {
	return replaced(r.root, r.node, r.step.Finish(pieces))
}

// merge takes in the piece for some more times, as pieces has them.
func (r *rounds) merge(ctx context.Context, more *times) error {
	rows, err := r.query.Open(ctx, r.step.Condense(r.pieces(more)))
	if err != nil {
		return err
	}
	r.memory.Release() // the new rows take the place of the old
	var all []value.Row
	err = plan.Drain(ctx, rows, func(row value.Row) error {
		if len(all) == mostMergedRows || !r.memory.Grow(row.Size()) {
			return errTooManyGroups
		}
		all = append(all, row.Clone())
		return nil
	})
	if err == nil {
		r.merged = all
	}
	return err
}
