package coordinator

import (
	"context"
	"fmt"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openCut) }

// openCut reads its whole input first, so that the warning does not depend on how
// many rows the reader takes.
func openCut(ctx context.Context, x *Execution, n *plan.Cut) (plan.Rows, error) {
	kept, count := x.Pool.newRowBuffer(), 0
	err := x.each(ctx, n.Input, func(row value.Row) error {
		if count++; count > n.Count {
			return nil
		}
		return kept.add(row)
	})
	if err != nil {
		kept.close()
		return nil, err
	}
	if count > n.Count {
		diag.AddWarning(ctx, diag.Warning{
			Type:    diag.Truncated,
			Message: fmt.Sprintf("a subsearch was cut at %d rows (%s)", n.Count, n.Setting),
			Detail:  "The rest of the query saw only those rows. Narrow the subsearch, or raise the limit.",
		})
	}
	return batched(kept.rows(), kept.close), nil
}
