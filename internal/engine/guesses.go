package engine

import (
	"context"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// warnOfAbsentNames warns of each unmapped name that no row holds. It asks the
// cluster only where the result does not show that some row does.
func (q *Query) warnOfAbsentNames(ctx context.Context, result []value.Row) error {
	for _, guess := range q.Plan.Guesses {
		found := slices.ContainsFunc(result, func(row value.Row) bool {
			return guess.Filtered || slices.ContainsFunc(guess.Outputs, func(i int) bool { return !row[i].IsNull() })
		})
		if found {
			continue
		}
		rows, err := q.Open(ctx, guess.Witness)
		if err != nil {
			return err
		}
		batch, err := rows.Next(ctx)
		rows.Close()
		if err != nil {
			return err
		}
		if len(batch) == 0 {
			diag.Warn(ctx, "field [%s] is not mapped, and was found in no row that was read", guess.Name)
		}
	}
	return nil
}
