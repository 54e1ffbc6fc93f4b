package gaps

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Cost is what a look at every document of a table would take.
type Cost struct {
	// Fields counts those whose index may lack values. Without any, no query looks.
	Fields    int
	Documents int64
	// NodeTime is that of one thread.
	NodeTime time.Duration
}

// Estimate times a look at a few documents of the table's largest index, and keeps nothing.
func Estimate(ctx context.Context, c *cluster.Cluster, t *schema.Table) (cost Cost, err error) {
	for _, f := range t.All() {
		if len(f.Children) == 0 && slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return m.Late || m.IgnoreAbove > 0 }) {
			cost.Fields++
		}
	}
	if cost.Fields == 0 {
		return cost, nil
	}
	reply, err := c.Search(ctx, cluster.Search{Of: t, Body: dsl.Object{
		"size": 0, "track_total_hits": true, "aggs": dsl.Object{"largest": dsl.Object{"terms": dsl.Object{"field": "_index", "size": 1}}},
	}})
	if cost.Documents = gjson.Get(reply, "hits.total.value").Int(); cost.Documents == 0 || err != nil {
		return cost, err
	}
	const sample = 5000
	search := cluster.Search{Of: t, Query: onShard(0), Body: dsl.Object{
		"size": 0, "terminate_after": sample, "query": dsl.InIndices([]string{gjson.Get(reply, "aggregations.largest.buckets.0.key").Str}),
		"aggs": dsl.Object{
			"findings": lookAggregation(t, []string{".keyword"}), "looked": dsl.Object{"value_count": dsl.Object{"field": "_seq_no"}},
		},
	}}
	search.Query.Set("request_cache", "false")
	for range 2 { // the first compiles the script
		if reply, err = c.Search(ctx, search); err != nil {
			return cost, err
		}
	}
	took := time.Duration(gjson.Get(reply, "took").Int()) * time.Millisecond
	each := took / time.Duration(max(gjson.Get(reply, "aggregations.looked.value").Int(), 1))
	cost.NodeTime = each * time.Duration(cost.Documents)
	return cost, nil
}
