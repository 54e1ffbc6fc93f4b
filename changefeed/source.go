package changefeed

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// Range is the sequence numbers from First to Last, both included.
type Range struct{ First, Last int64 }

// Source is an index as a Follower reads it. Index is the real one, and a test may model it.
type Source interface {
	State(ctx context.Context) (catalog.IndexState, error)
	// Terms is catalog.PrimaryTerms.
	Terms(ctx context.Context) ([]int64, error)
	// Refresh makes every copy show all that it has taken.
	Refresh(ctx context.Context) error
	// Flush commits what an asynchronous translog would commit within seconds.
	Flush(ctx context.Context) error
	// Changes is Shard.Changes.
	Changes(ctx context.Context, shard int, from, to int64, each PageFunc) error
	// Count returns how many live documents each range has.
	Count(ctx context.Context, shard int, ranges []Range) ([]int64, error)
	// Find returns the numbers of those of some documents that are alive, by id.
	Find(ctx context.Context, shard int, ids []string) (map[string]int64, error)
}

// Index is the Source of one index on a cluster.
type Index struct {
	Cluster *cluster.Cluster
	Name    string
	Reading Reading
}

func (x Index) shard(number int) Shard {
	return Shard{Cluster: x.Cluster, Index: x.Name, Number: number}
}

// State implements Source.
func (x Index) State(ctx context.Context) (catalog.IndexState, error) {
	states, err := catalog.States(ctx, x.Cluster, x.Name)
	return states[x.Name], err
}

// Terms implements Source.
func (x Index) Terms(ctx context.Context) ([]int64, error) {
	return catalog.PrimaryTerms(ctx, x.Cluster, x.Name)
}

// Refresh implements Source.
func (x Index) Refresh(ctx context.Context) error { return x.Cluster.Refresh(ctx, x.Name) }

// Flush implements Source.
func (x Index) Flush(ctx context.Context) error {
	_, err := x.Cluster.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(x.Name, "_flush")})
	return err
}

// Changes implements Source.
func (x Index) Changes(ctx context.Context, shard int, from, to int64, each PageFunc) error {
	return x.shard(shard).Changes(ctx, from, to, x.Reading, each)
}

// Count implements Source.
func (x Index) Count(ctx context.Context, shard int, ranges []Range) ([]int64, error) {
	return x.shard(shard).Count(ctx, "_seq_no", dsl.MatchAll(), ranges)
}

// Count returns, for each of some ranges of a field, how many of the documents that match a filter are in it.
func (s Shard) Count(ctx context.Context, field string, filter dsl.Object, ranges []Range) ([]int64, error) {
	buckets := make([]dsl.Object, len(ranges))
	for i, r := range ranges {
		buckets[i] = dsl.Object{"key": strconv.Itoa(i), "from": r.First, "to": r.Last + 1}
	}
	reply, err := s.Search(ctx, dsl.Object{
		"size": 0, "track_total_hits": false, "query": dsl.All(filter, Within(field, ranges)),
		"aggs": dsl.Object{"parts": dsl.Object{"range": dsl.Object{"field": field, "ranges": buckets}}},
	})
	counts := make([]int64, len(ranges))
	for _, bucket := range reply.Get("aggregations.parts.buckets").ForEach {
		counts[bucket.Get("key").Int()] = bucket.Get("doc_count").Int()
	}
	return counts, err
}

// Within matches the documents that have a field in one of some ranges, which are in order.
func Within(field string, ranges []Range) dsl.Object {
	var queries []dsl.Object
	for i := 0; i < len(ranges); i++ {
		first := ranges[i].First
		for i+1 < len(ranges) && ranges[i+1].First == ranges[i].Last+1 {
			i++
		}
		queries = append(queries, dsl.Range(field, dsl.Object{"gte": first, "lte": ranges[i].Last}))
	}
	return dsl.Any(queries...)
}

// Find implements Source.
func (x Index) Find(ctx context.Context, shard int, ids []string) (map[string]int64, error) {
	return x.find(ctx, shard, ids, mostHits)
}

func (x Index) find(ctx context.Context, shard int, ids []string, window int) (map[string]int64, error) {
	found := map[string]int64{}
	for some := range slices.Chunk(ids, window) {
		reply, err := x.shard(shard).Search(ctx, dsl.Object{
			"query": dsl.Object{"ids": dsl.Object{"values": some}}, "size": len(some),
			"_source": false, "sort": bySeqNo("asc"), "track_total_hits": false,
		})
		if smaller, ok := cluster.SmallerWindow(err, len(some)); ok {
			return x.find(ctx, shard, ids, smaller)
		} else if err != nil {
			return nil, err
		}
		for _, hit := range reply.Get("hits.hits").ForEach {
			found[hit.Get("_id").Str] = NumberOf(hit)
		}
	}
	return found, nil
}
