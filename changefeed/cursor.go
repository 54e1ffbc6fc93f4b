package changefeed

import (
	"context"
	"fmt"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// batchSize is the most documents in a Batch.
	batchSize = 1000
	// mostIndices keeps a search under the cluster's limit on clauses.
	mostIndices = 200
)

// Cursor knows which documents of a source have been seen.
type Cursor struct {
	shards map[catalog.Shard]*position
	// turn is the number of the shards to look at next.
	turn int
}

// position is how far one shard has been seen.
type position struct {
	uuid    string
	highest int64
	// gaps are recent lower numbers that have not been visible yet. Most never will be.
	gaps []int64
}

// StartCursor returns a cursor that has seen all that is visible now.
func StartCursor(ctx context.Context, c *cluster.Cluster, t *schema.Table) (*Cursor, error) {
	cursor := &Cursor{shards: map[catalog.Shard]*position{}}
	for number := 0; ; number++ {
		reply, exists, err := cursor.search(ctx, c, t, number, dsl.Object{
			"size": 0, "aggs": catalog.ByIndex(t, dsl.Object{"highest": dsl.Object{"max": dsl.Object{"field": "_seq_no"}}}),
		})
		if !exists {
			return cursor, err
		}
		for shard, bucket := range catalog.Buckets([]catalog.GroupReply{{Result: reply}}) {
			cursor.at(t, shard.Index, number).highest = int64(bucket.Get("highest.value").Float())
		}
	}
}

// at starts a new or recreated index at its beginning.
func (c *Cursor) at(t *schema.Table, index string, number int) *position {
	shard, uuid := catalog.Shard{Index: index, Number: number}, t.Index(index).UUID
	if p := c.shards[shard]; p == nil || (p.uuid != uuid && p.uuid != "" && uuid != "") {
		c.shards[shard] = &position{uuid: uuid, highest: -1}
	}
	return c.shards[shard]
}

// on chooses the shards of a number, and of those the copies on some nodes, or else the primaries
// where the cluster can. What one search lists, a replica may not have yet.
func on(ctx context.Context, in *cluster.Cluster, number int, nodes ...string) context.Context {
	label := fmt.Sprint("_shards:", number)
	if len(nodes) > 0 {
		label += "|_prefer_nodes:" + strings.Join(nodes, ",")
	} else if !in.IsElasticsearch() {
		label += "|" + cluster.Primaries
	}
	return cluster.WithCopies(ctx, label)
}

// search asks the shards of one number, and reports whether there are any.
func (c *Cursor) search(ctx context.Context, in *cluster.Cluster, t *schema.Table, number int, body dsl.Object) (gjson.Result, bool, error) {
	if most := t.MostShards(); most > 0 && number >= most {
		return gjson.Result{}, false, nil
	}
	body["explain"] = in.IsElasticsearch() // which names each hit's node
	reply, err := in.Search(on(ctx, in, number), cluster.Search{Indices: t.Pattern, Body: body})
	return gjson.Parse(reply), err == nil && gjson.Get(reply, "_shards.total").Int() > 0, err
}

// Batch is some unseen documents in the shards of one number.
type Batch struct {
	// Query matches them in a context from On. It is nil if there are none.
	Query dsl.Object
	// More is set if other documents may be waiting.
	More bool

	in      *cluster.Cluster
	nodes   []string
	number  int
	numbers map[*position][]int64
}

// Next looks for a batch, among the indices that the source has now. Shards take turns.
func (c *Cursor) Next(ctx context.Context, in *cluster.Cluster, t *schema.Table) (Batch, error) {
	for wrapped, first := false, c.turn; !wrapped || c.turn < first; c.turn++ {
		for indices := range slices.Chunk(t.Indices, mostIndices) {
			reply, exists, err := c.search(ctx, in, t, c.turn, c.unseen(t, indices))
			if err != nil {
				return Batch{}, err
			}
			if !exists {
				if wrapped || first == 0 {
					c.turn = 0
					return Batch{}, nil
				}
				wrapped, c.turn = true, -1
				break
			}
			if batch := c.batchOf(in, t, reply); batch.Query != nil {
				c.turn++
				return batch, nil
			}
		}
	}
	return Batch{}, nil
}

func (c *Cursor) unseen(t *schema.Table, indices []string) dsl.Object {
	var queries []dsl.Object
	for _, index := range indices {
		p := c.at(t, index, c.turn)
		query := dsl.Range("_seq_no", dsl.Object{"gt": p.highest})
		if len(p.gaps) > 0 {
			query = dsl.Any(query, dsl.Object{"terms": dsl.Object{"_seq_no": p.gaps}})
		}
		queries = append(queries, dsl.All(dsl.InIndices([]string{index}), query))
	}
	return dsl.Object{
		"size": batchSize, "query": dsl.Any(queries...), "_source": false, "track_total_hits": false,
		"sort": []dsl.Object{{"_seq_no": dsl.Object{"unmapped_type": "long"}}},
	}
}

func (c *Cursor) batchOf(in *cluster.Cluster, t *schema.Table, reply gjson.Result) Batch {
	b, byIndex := Batch{in: in, number: c.turn, numbers: map[*position][]int64{}}, map[string][]int64{}
	hits := reply.Get("hits.hits").Array()
	for _, hit := range hits {
		if node := hit.Get("_node").Str; node != "" && !slices.Contains(b.nodes, node) {
			b.nodes = append(b.nodes, node)
		}
		byIndex[hit.Get("_index").Str] = append(byIndex[hit.Get("_index").Str], hit.Get("sort.0").Int())
	}
	var queries []dsl.Object
	for index, numbers := range byIndex {
		b.numbers[c.at(t, index, c.turn)] = numbers
		queries = append(queries, dsl.All(dsl.InIndices([]string{index}), dsl.Object{"terms": dsl.Object{"_seq_no": numbers}}))
	}
	if len(queries) > 0 {
		b.Query, b.More = dsl.Any(queries...), len(hits) == batchSize || c.turn+1 != t.MostShards()
	}
	return b
}

// On returns a context whose searches read the batch's shards.
func (b Batch) On(ctx context.Context) context.Context { return on(ctx, b.in, b.number, b.nodes...) }

// Done marks the batch's documents as seen.
func (b Batch) Done() {
	for p, numbers := range b.numbers {
		for _, number := range numbers {
			for gap := max(p.highest+1, number-catalog.Unsettled); gap < number; gap++ {
				p.gaps = append(p.gaps, gap)
			}
			p.highest = max(p.highest, number)
		}
		p.gaps = slices.DeleteFunc(p.gaps, func(gap int64) bool {
			_, seen := slices.BinarySearch(numbers, gap)
			return seen || gap < p.highest-catalog.Unsettled
		})
	}
}
