package plan

import (
	"context"

	"pplproxy/internal/value"
)

// Rows is a running node.
type Rows interface {
	// Next returns the next batch, which is empty only at the end. The caller may
	// reorder or shorten the batch but not change its rows, and must clone what it
	// keeps beyond the next call.
	Next(ctx context.Context) ([]value.Row, error)
	// Close releases everything. It is called once, at any point.
	Close()
}

// Runner starts a plan that is ready for the coordinator.
type Runner func(ctx context.Context, n Node) (Rows, error)

// Drain calls each on every row, and closes rows.
func Drain(ctx context.Context, rows Rows, each func(value.Row) error) error {
	defer rows.Close()
	for {
		batch, err := rows.Next(ctx)
		if err != nil || len(batch) == 0 {
			return err
		}
		for _, row := range batch {
			if err := each(row); err != nil {
				return err
			}
		}
	}
}

// RowsOf serves rows that are already in memory.
func RowsOf(rows []value.Row) Rows { return &heldRows{rows: rows} }

// BatchSize is the number of rows in a batch that an operator builds itself.
const BatchSize = 1024

type heldRows struct{ rows, batch []value.Row }

func (h *heldRows) Next(ctx context.Context) ([]value.Row, error) {
	n := min(len(h.rows), BatchSize)
	h.batch, h.rows = append(h.batch[:0], h.rows[:n]...), h.rows[n:]
	return h.batch, ctx.Err()
}

func (*heldRows) Close() {}

// OnClose returns rows that call release once they are closed.
func OnClose(rows Rows, release func()) Rows { return &releasingRows{Rows: rows, release: release} }

type releasingRows struct {
	Rows
	release func()
}

func (r *releasingRows) Close() {
	r.Rows.Close()
	r.release()
}

// Resume returns rows whose first batch was taken already, with that put back.
func Resume(first []value.Row, rows Rows) Rows { return &resumedRows{Rows: rows, first: first} }

type resumedRows struct {
	Rows
	first []value.Row
	begun bool
}

func (r *resumedRows) Next(ctx context.Context) ([]value.Row, error) {
	if !r.begun || len(r.first) == 0 {
		r.begun = true
		return r.first, nil
	}
	return r.Rows.Next(ctx)
}

// LimitRows skips offset rows and keeps the next count.
func LimitRows(rows Rows, offset, count int) Rows {
	return &limitedRows{Rows: rows, skip: offset, left: count}
}

type limitedRows struct {
	Rows
	skip, left int
}

func (l *limitedRows) Next(ctx context.Context) ([]value.Row, error) {
	for l.left > 0 {
		batch, err := l.Rows.Next(ctx)
		if err != nil || len(batch) == 0 {
			return nil, err
		}
		skipped := min(l.skip, len(batch))
		taken := min(l.left, len(batch)-skipped)
		l.skip, l.left = l.skip-skipped, l.left-taken
		if taken > 0 {
			return batch[skipped : skipped+taken], nil
		}
	}
	return nil, nil
}
