package engine

import (
	"context"
	"math"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// export is one attempt at Export.
func (q *Query) export(ctx context.Context, each func([]Column, []value.Row) error) ([]string, error) {
	if slices.ContainsFunc(q.Plan.Outputs, func(o plan.Output) bool { return o.Spread }) {
		// The last row may still add a column.
		result, err := q.collect(ctx, q.Plan.Root, math.MaxInt)
		if err != nil {
			return nil, err
		}
		return result.Warnings, each(result.Columns, result.Rows)
	}
	ctx, warnings := diag.WithWarnings(ctx)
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
		columns = append(columns, Column{Name: output.Name, Type: output.Type})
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
			batch[n] = q.Shown(cells[len(cells)-len(row):])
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
