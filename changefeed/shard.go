package changefeed

import (
	"context"
	"net/url"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"strconv"

	"github.com/tidwall/gjson"
)

// Shard is one primary shard of an index. Up to a number that catalog.States has given
// as committed, and after a refresh, it shows every live document.
type Shard struct {
	Cluster *cluster.Cluster
	Index   string
	Number  int
}

// Search sends a search to the shard alone.
func (s Shard) Search(ctx context.Context, body dsl.Object) (gjson.Result, error) {
	preference := "_shards:" + strconv.Itoa(s.Number)
	if !s.Cluster.IsElasticsearch() { // which has no such choice, and no replicas that copy segments
		preference += "|" + cluster.Primaries
	}
	reply, err := s.Cluster.Search(ctx, cluster.Search{Indices: s.Index, Query: url.Values{"preference": {preference}}, Body: body})
	return gjson.Parse(reply), err
}

// Changes returns the first live documents whose numbers are after from and at most to,
// in that order, with their versions and what source says of _source. A hit's sort value is its number.
func (s Shard) Changes(ctx context.Context, from, to int64, size int, source any) ([]gjson.Result, error) {
	reply, err := s.Search(ctx, dsl.Object{
		"query": dsl.Range("_seq_no", dsl.Object{"gt": from, "lte": to}), "sort": []string{"_seq_no"}, "size": size,
		"_source": source, "version": true, "track_total_hits": false,
	})
	return reply.Get("hits.hits").Array(), err
}
