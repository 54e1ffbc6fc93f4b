package read

import (
	"context"
	"net/http"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// clusterFacts asks the clusters, as the caller.
type clusterFacts struct{ catalog *catalog.Catalog }

func (f clusterFacts) KnowsUser(ctx context.Context, table *schema.Table) bool {
	return f.catalog.Clusters[table.Cluster].KnowsUser(ctx)
}

func (f clusterFacts) Measure(ctx context.Context, table *schema.Table, body dsl.Object) (gjson.Result, error) {
	reply, err := f.catalog.Clusters[table.Cluster].Search(ctx, cluster.Search{Indices: table.Pattern, Body: body})
	return gjson.Parse(reply), err
}

func (f clusterFacts) HasStandardAnalysis(ctx context.Context, table *schema.Table) bool {
	reply, err := f.catalog.Clusters[table.Cluster].Do(ctx, cluster.Request{
		Method: http.MethodGet,
		Path:   cluster.Path(table.Pattern, "_settings", "index.analysis.analyzer.default.*,index.analysis.analyzer.standard.*"),
	})
	standard := err == nil
	for _, index := range gjson.Parse(reply).ForEach {
		standard = standard && !index.Get("settings.index.analysis").Exists()
	}
	return standard
}
