package read

import (
	"context"

	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// keyReader reads the one shard that a key's row can be in.
type keyReader struct {
	planner *planner
	search  source
	*pushdown.KeyLookup
}

// Explain implements plan.Reader.
func (k *keyReader) Explain(ctx context.Context) (plan.Reading, error) {
	then, err := k.planner.Replan(ctx, k.Logical, k.Output, pushdown.FilterByPrimaryKey)
	return plan.Reading{
		Source: k.search.Table.String(), Strategy: "one shard", Why: "the filter fixes the primary key", Fields: []string{},
		Requests: k.search.guardRequests([]pushdown.Guard{pushdown.UnkeyedRows(pushdown.FilterByPrimaryKey)}), Then: then,
	}, err
}

// Open implements plan.Reader.
func (k *keyReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	routed := k.search.Table.Viewing(func(v *schema.View) { v.Routing = k.ID })
	then, err := k.planner.viewing(routed).Replan(ctx, k.Logical, k.Output, pushdown.FilterByPrimaryKey)
	if err != nil {
		return nil, err
	}
	extra := []pushdown.Guard{pushdown.UnkeyedRows(pushdown.FilterByPrimaryKey)}
	return k.search.guarded(ctx, extra, func(ctx context.Context) (plan.Rows, error) {
		return run(ctx, then)
	})
}
