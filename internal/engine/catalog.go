package engine

import (
	"cmp"
	"context"
	"net/http"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
)

// ClusterName returns the upstream's name, or the plugin's stand-in for it if the
// caller may not ask.
func (e *Engine) ClusterName(ctx context.Context) string {
	reply, _ := e.Clusters.Upstream().Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/"})
	return cmp.Or(gjson.Get(reply, "cluster_name").Str, "opensearch")
}
