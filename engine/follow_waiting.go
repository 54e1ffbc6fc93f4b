package engine

import (
	"context"
	"math"
	"slices"

	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// mostWaitingBytes keeps one tail from holding much of the proxy's memory for hours.
const mostWaitingBytes = 64 << 20

// waitingRows are the rows of one batch that a tail has not shown yet.
type waitingRows struct {
	// query is the one that gave them, since mappings may change. Each row ends with the subjects of its upper bounds.
	query    *Query
	subjects []*plan.Column
	rows     []value.Row
	bytes    int64
	memory   *coordinator.Reservation
}

// read runs a plan from withoutClock.
func (w *waitingRows) read(ctx context.Context, root plan.Node) error {
	w.keep(nil)
	rows, err := w.query.Open(ctx, root)
	if err != nil {
		return err
	}
	return plan.Drain(ctx, rows, func(row value.Row) error {
		w.rows = append(w.rows, row.Clone())
		w.bytes += row.Size()
		return w.memory.Need(row.Size())
	})
}

func (w *waitingRows) keep(rows []value.Row) {
	w.rows = rows
	w.bytes = 0
	for _, row := range rows {
		w.bytes += row.Size()
	}
	w.memory.Release()
	_ = w.memory.Need(w.bytes) // it held at least as much a moment ago
}

// takeDue returns the rows that are within the bounds now, or nil.
func (w *waitingRows) takeDue(ctx context.Context, bounds []upperBound) (*Result, error) {
	if len(bounds) != len(w.subjects) {
		return nil, diag.New(diag.NotFollowable, "a change of mapping has changed what the query's bounds on the clock mean").
			Hint("follow it again")
	}
	columns := w.query.Plan.Root.Columns()
	tests := make([]function.Eval, len(bounds))
	for i, bound := range bounds {
		comparison := function.Named("<")
		if bound.inclusive {
			comparison = function.Named("<=")
		}
		var err error
		if tests[i], err = comparison.Compile(w.query.Env, plan.SiteOf([]plan.Expr{w.subjects[i], bound.limit}, value.Boolean)); err != nil {
			return nil, err
		}
	}
	later, due := plan.Partition(w.rows, func(row value.Row) bool {
		for i, test := range tests {
			if passes, _ := test(w.query.Env, []value.Value{row[len(columns)+i], bounds[i].limit.Value}); !passes.IsTrue() {
				return true
			}
		}
		return false
	})
	if len(due) == 0 {
		return nil, nil
	}
	for i, row := range due {
		due[i] = row[:len(columns)]
	}
	result, err := w.query.collect(ctx, &plan.Values{Output: columns, Rows: due}, math.MaxInt)
	if err == nil {
		w.keep(later)
	}
	return result, err
}

// takeDue returns the rows whose time has come. They must be shown even if there is an error.
func (t *Tail) takeDue(ctx context.Context, bounds []upperBound) (results []*Result, err error) {
	defer func() {
		t.waiting = slices.DeleteFunc(t.waiting, func(w *waitingRows) bool { return len(w.rows) == 0 })
	}()
	var bytes int64
	for _, w := range t.waiting {
		result, err := w.takeDue(ctx, bounds)
		if err != nil {
			return results, err
		} else if result != nil {
			results = append(results, result)
		}
		bytes += w.bytes
	}
	if bytes > mostWaitingBytes {
		return results, diag.New(diag.LimitExceeded, "over %d MiB of rows are waiting for the clock to reach them", mostWaitingBytes>>20).
			Hint("leave out latest, or the upper bound on the time")
	}
	return results, nil
}

// Close frees the rows that are waiting.
func (t *Tail) Close() {
	for _, w := range t.waiting {
		w.memory.Release()
	}
}
