package engine

import (
	"context"
	"fmt"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// warnOfData warns of each unmapped name that no row holds, and gives the advice that applies.
func (q *Query) warnOfData(ctx context.Context, result []value.Row) error {
	for _, unmappedName := range q.Plan.UnmappedNames {
		absent, err := q.isAbsent(ctx, unmappedName, result)
		if err != nil {
			return err
		}
		if absent {
			diag.AddWarning(ctx, diag.Warning{
				Type:    diag.NoValues,
				Message: fmt.Sprintf("field [%s] is not mapped, and was found in no row that was read", unmappedName.Name),
				Detail:  "It was taken as null. Check its spelling: field names are case-sensitive.",
			})
		}
	}
	for _, advice := range q.Plan.Advice {
		if holds, _ := q.hasRow(ctx, advice.When); holds { // the answer stands without it
			diag.Warn(ctx, "%s", advice.Text)
		}
	}
	return nil
}

// isAbsent asks the cluster only where the result does not tell.
func (q *Query) isAbsent(ctx context.Context, unmappedName plan.UnmappedName, result []value.Row) (bool, error) {
	found := slices.ContainsFunc(result, func(row value.Row) bool { return showsName(row, unmappedName) })
	if found || unmappedName.ExistenceCheck == nil {
		return !found && len(result) > 0, nil
	}
	found, err := q.hasRow(ctx, unmappedName.ExistenceCheck)
	return !found, err
}

// showsName reports whether a row of the result proves that some document holds an unmapped name.
func showsName(row value.Row, name plan.UnmappedName) bool {
	return name.Filtered || slices.ContainsFunc(name.Outputs, func(i int) bool { return !row[i].IsNull() }) ||
		slices.ContainsFunc(name.Totals, func(i int) bool { return row[i].Kind().IsNumeric() && row[i].Double() != 0 })
}

func (q *Query) hasRow(ctx context.Context, n plan.Node) (bool, error) {
	rows, err := q.Open(ctx, n)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	batch, err := rows.Next(ctx)
	return len(batch) > 0, err
}
