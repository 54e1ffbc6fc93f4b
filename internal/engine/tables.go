package engine

import (
	"context"

	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
)

// Table fetches the mappings of a pattern from one cluster, as the caller.
func (e *Engine) Table(ctx context.Context, clusterName, pattern string) (*schema.Table, error) {
	reply, err := e.Clusters[clusterName].Mappings(ctx, pattern)
	if err != nil {
		return nil, err
	}
	table := schema.Parse(clusterName, pattern, reply)
	if len(table.Indices) == 0 {
		return nil, diag.New(diag.IndexNotFound, "no such index [%s]", pattern)
	}
	return table, nil
}
