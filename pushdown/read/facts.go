package read

import (
	"context"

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
	reply, err := f.catalog.Clusters[table.Cluster].Search(ctx, cluster.Search{Of: table, Body: body})
	return gjson.Parse(reply), err
}
