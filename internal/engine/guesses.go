package engine

import (
	"context"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// warnOfAbsentNames warns of each unmapped name that no row holds.
func (q *Query) warnOfAbsentNames(ctx context.Context, result []value.Row) error {
	for _, guess := range q.Plan.Guesses {
		absent, err := q.isAbsent(ctx, guess, result)
		if err != nil {
			return err
		}
		if absent {
			diag.Warn(ctx, "field [%s] is not mapped, and was found in no row that was read", guess.Name)
		}
	}
	return nil
}

// isAbsent asks the cluster only where the result does not tell.
func (q *Query) isAbsent(ctx context.Context, guess plan.Guess, result []value.Row) (bool, error) {
	found := slices.ContainsFunc(result, func(row value.Row) bool {
		return guess.Filtered || slices.ContainsFunc(guess.Outputs, func(i int) bool { return !row[i].IsNull() })
	})
	if found || guess.Witness == nil {
		return !found && len(result) > 0, nil
	}
	rows, err := q.Open(ctx, guess.Witness)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	batch, err := rows.Next(ctx)
	return len(batch) == 0, err
}
