package engine

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Export runs the query with no row limit. It calls each at least once, with rows
// that are valid only during the call, and returns the warnings.
func (q *Query) Export(ctx context.Context, each func([]Column, []value.Row) error) ([]diag.Warning, error) {
	sent := rowDigest{seed: maphash.MakeSeed()}
	var failure error
	return attempts(ctx, q, func(ctx context.Context, q *Query) (warnings []diag.Warning, err error) {
		if err := q.Verified(); err != nil {
			return nil, err
		}
		// What was sent cannot be taken back, so a later run must begin with it.
		earlier, skipped := sent, rowDigest{seed: sent.seed}
		warnings, err = q.export(ctx, func(columns []Column, rows []value.Row) error {
			n := min(len(rows), earlier.count-skipped.count)
			skipped.add(rows[:n])
			if len(rows) > 0 && n == len(rows) {
				return nil
			}
			if skipped.count != earlier.count || skipped.sum != earlier.sum {
				return fmt.Errorf("the cluster refused a request in mid-export; repeat it with ?pushdown=false: %s", failure.Error())
			}
			sent.add(rows[n:])
			return each(columns, rows[n:])
		})
		failure = err
		return warnings, err
	})
}

// export is one attempt at Export.
func (q *Query) export(ctx context.Context, each func([]Column, []value.Row) error) ([]diag.Warning, error) {
	if slices.ContainsFunc(q.Plan.Outputs, func(o plan.Output) bool { return o.Spread }) {
		// The last row may still add a column.
		result, err := q.collect(ctx, q.Plan.Root, math.MaxInt)
		if err != nil {
			return nil, err
		}
		return result.Warnings, each(result.Columns, result.Rows)
	}
	ctx, warnings := diag.WithWarnings(ctx)
	q.warnOfRequest(ctx)
	rows, err := q.Open(ctx, q.Plan.Root)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var columns []Column
	for _, output := range q.Plan.Outputs {
		if output.Type == value.Decimal {
			output.Type = value.Double
		}
		columns = append(columns, columnOf(output))
	}
	var cells value.Row
	for {
		batch, err := rows.Next(ctx)
		if err != nil {
			return nil, err
		}
		cells = slices.Grow(cells[:0], len(batch)*len(columns))
		for n, row := range batch {
			cells = append(cells, row...)
			batch[n] = q.shown(cells[len(cells)-len(row):])
			for i, column := range columns {
				if column.Type.IsNumeric() {
					batch[n][i] = value.CoerceEach(batch[n][i], column.Type)
				}
			}
		}
		if err := each(columns, batch); err != nil || len(batch) == 0 {
			return warnings.List(), err
		}
	}
}

// rowDigest sums up rows, in whatever order.
type rowDigest struct {
	seed  maphash.Seed
	count int
	sum   uint64
	key   []byte
}

func (d *rowDigest) add(rows []value.Row) {
	for _, row := range rows {
		d.key = value.AppendKey(d.key[:0], value.OfArray(row))
		d.count, d.sum = d.count+1, d.sum+maphash.Bytes(d.seed, d.key)
	}
}
