package catalog

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Shard is one shard of an index. Sequence numbers mean something only within one.
type Shard struct {
	Index  string
	Number int
}

// ShardGroup is the shards of one number in some indices, which one search can tell apart.
type ShardGroup struct {
	Indices []string
	Number  int
}

// GroupReply is what the search of a ShardGroup returned.
type GroupReply struct {
	gjson.Result
	Number int
}

const concurrentShardSearches = 4

// groupIndices keeps a query with a mark for each index under the cluster's limit on clauses.
var groupIndices = 400

// SearchShards sends a search for each shard group of a table.
// In a snapshot, an index with fewer shards than the others answers for parts of shards.
func (c *Catalog) SearchShards(ctx context.Context, t *schema.Table, body func(ShardGroup) dsl.Object) ([]GroupReply, error) {
	var groups []ShardGroup
	shards := t.MostShards()
	for indices := range slices.Chunk(t.Indices, groupIndices) {
		for number := range shards {
			groups = append(groups, ShardGroup{indices, number})
		}
	}
	replies := make([]GroupReply, len(groups))
	var searches errgroup.Group
	searches.SetLimit(concurrentShardSearches)
	for i, group := range groups {
		searches.Go(func() (err error) {
			defer diag.Recover(&err)
			search := cluster.Search{Of: t, Body: body(group)}
			if shards > 1 {
				search.Of = t.OnShard(group.Number, shards)
			}
			if query, given := search.Body["query"].(dsl.Object); len(groups) > shards && given {
				search.Body["query"] = dsl.All(dsl.InIndices(group.Indices), query)
			} else if len(groups) > shards {
				search.Body["query"] = dsl.InIndices(group.Indices)
			}
			reply, err := c.Clusters[t.Cluster].Search(ctx, search)
			replies[i] = GroupReply{gjson.Parse(reply), group.Number}
			return err
		})
	}
	return replies, searches.Wait()
}

// ByIndex computes some aggregations for each index. Buckets reads them.
func ByIndex(t *schema.Table, aggregations dsl.Object) dsl.Object {
	return dsl.Object{"indices": dsl.Object{"terms": dsl.Object{"field": "_index", "size": len(t.Indices) + 1}, "aggs": aggregations}}
}

// Buckets yields the bucket of ByIndex for each shard in the replies of SearchShards.
func Buckets(replies []GroupReply) iter.Seq2[Shard, gjson.Result] {
	return func(yield func(Shard, gjson.Result) bool) {
		for _, reply := range replies {
			for _, bucket := range reply.Get("aggregations.indices.buckets").ForEach {
				if !yield(Shard{strings.Clone(bucket.Get("key").Str), reply.Number}, bucket) {
					return
				}
			}
		}
	}
}

// Numbers is the aggregation that TallyOf reads.
var Numbers = dsl.Object{"stats": dsl.Object{"field": "_seq_no"}}

// Tally identifies some documents of one shard: one that takes another's place has a higher number.
type Tally struct{ Count, Sum int64 }

// TallyOf reads the result of Numbers.
func TallyOf(numbers gjson.Result) Tally {
	return Tally{numbers.Get("count").Int(), int64(numbers.Get("sum").Float())}
}

// Plus is the tally of both sets of documents.
func (t Tally) Plus(other Tally) Tally { return Tally{t.Count + other.Count, t.Sum + other.Sum} }

// Fills reports whether the documents have every number after one and up to another. Then none of those can appear late.
func (t Tally) Fills(after, through int64) bool {
	return t.Count == through-after && t.Sum < 1<<53 && 2*t.Sum == t.Count*(after+1+through)
}

// Unsettled is how far below a shard's highest visible number a document may still appear:
// writes become visible out of order, on a replica by whole bulks.
const Unsettled = 10_000

// Marks has a _seq_no for some shards. The others have -1.
type Marks map[Shard]int64

// Of returns a shard's mark.
func (m Marks) Of(shard Shard) int64 {
	if mark, known := m[shard]; known {
		return mark
	}
	return -1
}

// After matches, in a group, the documents above their marks.
func (m Marks) After(s ShardGroup) dsl.Object { return m.beyond("gt", s) }

// UpTo matches the others.
func (m Marks) UpTo(s ShardGroup) dsl.Object { return m.beyond("lte", s) }

func (m Marks) beyond(bound string, s ShardGroup) dsl.Object {
	byMark := map[int64][]string{}
	for _, index := range s.Indices {
		mark := max(m.Of(Shard{index, s.Number}), -1)
		byMark[mark] = append(byMark[mark], index)
	}
	var queries []dsl.Object
	for _, mark := range slices.Sorted(maps.Keys(byMark)) {
		query := dsl.Range("_seq_no", dsl.Object{bound: mark})
		if len(byMark) > 1 {
			query = dsl.All(dsl.InIndices(byMark[mark]), query)
		}
		queries = append(queries, query)
	}
	return dsl.Any(queries...)
}

// Settled returns the marks below which nothing can still appear, given the highest numbers seen and earlier such marks.
func (m Marks) Settled(earlier Marks) Marks {
	settled := Marks{}
	maps.Copy(settled, earlier)
	for shard, highest := range m {
		settled[shard] = max(highest-Unsettled, earlier.Of(shard))
	}
	return settled
}
