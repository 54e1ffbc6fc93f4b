package engine

import (
	"cmp"
	"context"
	"net/http"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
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

// ClusterName returns the upstream's name, or the plugin's stand-in for it if the
// caller may not ask.
func (e *Engine) ClusterName(ctx context.Context) string {
	reply, _ := e.Clusters.Upstream().Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/"})
	return cmp.Or(gjson.Get(reply, "cluster_name").Str, "opensearch")
}
