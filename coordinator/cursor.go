package coordinator

import (
	"context"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// cursor yields one row at a time, and nil at the end. Its rows stay valid.
type cursor func() (value.Row, error)

func cursorOver(rows []value.Row) cursor {
	return func() (value.Row, error) {
		if len(rows) == 0 {
			return nil, nil
		}
		row := rows[0]
		rows = rows[1:]
		return row, nil
	}
}

// batched serves a cursor as Rows.
func batched(next cursor, release func()) plan.Rows { return &cursorRows{next: next, release: release} }

type cursorRows struct {
	next    cursor
	release func()
	batch   []value.Row
	ended   bool
}

// batchBytes keeps a batch of very wide rows small.
const batchBytes = 1 << 20

func (c *cursorRows) Next(ctx context.Context) ([]value.Row, error) {
	c.batch = c.batch[:0]
	for size := int64(0); !c.ended && len(c.batch) < plan.BatchSize && size < batchBytes; {
		row, err := c.next()
		if err != nil {
			return nil, err
		}
		if c.ended = row == nil; !c.ended {
			c.batch = append(c.batch, row)
			size += row.Size()
		}
	}
	return c.batch, context.Cause(ctx)
}

func (c *cursorRows) Close() { c.release() }

// clonesOf reads rows one by one.
func clonesOf(ctx context.Context, rows plan.Rows) cursor {
	var batch []value.Row
	ended := false
	return func() (row value.Row, err error) {
		if len(batch) == 0 && !ended {
			batch, err = rows.Next(ctx)
		}
		if ended = err != nil || len(batch) == 0; ended {
			return nil, err
		}
		row, batch = batch[0].Clone(), batch[1:]
		return row, nil
	}
}

func withoutPrefix(n int, next cursor) cursor {
	return func() (value.Row, error) {
		row, err := next()
		if row == nil {
			return nil, err
		}
		return row[n:], nil
	}
}
