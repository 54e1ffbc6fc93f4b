package cluster

import (
	"context"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// HasDocCounts reports whether some document has a _doc_count, which no mapping shows.
func (c *Cluster) HasDocCounts(ctx context.Context, t *schema.Table) (bool, error) {
	if !c.isElasticsearch.Load() {
		reply, err := c.Search(ctx, Search{Of: t, Body: dsl.Object{"size": 0, "terminate_after": 1, "query": dsl.Exists("_doc_count")}})
		return gjson.Get(reply, "hits.total.value").Int() > 0, err
	}
	// Elasticsearch cannot search the field, but counts a filter's documents without visiting them.
	reply, err := c.Search(ctx, Search{Of: t, Body: dsl.Object{
		"size": 0, "track_total_hits": true, "aggs": dsl.Object{"all": dsl.Object{"filter": dsl.MatchAll()}},
	}})
	return gjson.Get(reply, "aggregations.all.doc_count").Int() != gjson.Get(reply, "hits.total.value").Int(), err
}
