package verify

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

const shardsAtOnce = 4

// listShards returns the number of documents. It refreshes first, so that a write
// which is not yet searchable cannot hide; a user who may only read goes without.
func (x *index) listShards(ctx context.Context, indices []string) (int64, error) {
	_, _ = x.cluster.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(x.name, "_refresh")})
	for _, name := range indices {
		reply, err := x.cluster.Search(ctx, cluster.Search{Indices: name, Body: dsl.Object{"size": 0, "track_total_hits": false}})
		if err != nil {
			return 0, err
		}
		for number := range int(gjson.Get(reply, "_shards.total").Int()) {
			x.shards = append(x.shards, changefeed.Shard{Cluster: x.cluster, Index: name, Number: number})
		}
	}
	return x.count(ctx, dsl.MatchAll())
}

// count asks each shard, since only those searches pass by the index's search pipeline.
func (x *index) count(ctx context.Context, query dsl.Object) (int64, error) {
	var total atomic.Int64
	err := x.eachShard(ctx, func(ctx context.Context, shard changefeed.Shard) error {
		reply, err := shard.Search(ctx, dsl.Object{"size": 0, "track_total_hits": true, "query": query})
		total.Add(reply.Get("hits.total.value").Int())
		return err
	})
	return total.Load(), err
}

func (x *index) eachShard(ctx context.Context, work func(context.Context, changefeed.Shard) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(shardsAtOnce)
	for _, shard := range x.shards {
		group.Go(func() error { return work(ctx, shard) })
	}
	return group.Wait()
}

// scan reads by sequence number, which lets each page be bounded in bytes. It counts in x.changed
// the documents that were rewritten or deleted before their turn came.
func (x *index) scan(ctx context.Context, into chan<- record, read *atomic.Int64) error {
	if x == nil {
		return nil
	}
	return x.eachShard(ctx, func(ctx context.Context, shard changefeed.Shard) error {
		order := dsl.Object{"_seq_no": dsl.Object{"order": "desc", "unmapped_type": "long"}}
		newest, err := shard.Search(ctx, dsl.Object{"size": 1, "_source": false, "track_total_hits": true, "sort": order})
		left := newest.Get("hits.total.value").Int()
		if err != nil || left == 0 {
			return err
		}
		last := changefeed.NumberOf(newest.Get("hits.hits.0"))
		err = shard.Changes(ctx, -1, last, changefeed.Reading{Source: true}, func(hits []gjson.Result, _ int64) error {
			left -= int64(len(hits))
			read.Add(int64(len(hits)))
			for _, hit := range hits {
				select {
				case into <- recordOf(hit):
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
		x.changed.Add(max(left, 0))
		return err
	})
}

// recordOf counts the routing as content: with another, a get by id finds nothing.
func recordOf(hit gjson.Result) (r record) {
	for key, member := range hit.ForEach {
		switch key.Str {
		case "_id":
			r.id = strings.Clone(member.Str)
		case "_source", "_routing":
			r.digest += mix(digestOfText(key.Str), digestOf(member.Raw))
		}
	}
	return r
}
