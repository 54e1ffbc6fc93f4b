package changefeed

import (
	"context"
	"slices"
	"strings"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Batch is some unseen documents in the shards of one number.
type Batch struct {
	// Query matches them in a table from On. It is nil if there are none.
	Query dsl.Object
	// More is set if other documents are waiting.
	More bool

	cursor  *Cursor
	in      *cluster.Cluster
	nodes   []string
	number  int
	numbers map[*position][]int64
}

// list returns the first unseen documents of a group.
func (r reading) list(ctx context.Context, g catalog.ShardGroup) (Batch, error) {
	seen := catalog.Marks{}
	for _, index := range g.Indices {
		seen[catalog.Shard{Index: index, Number: g.Number}] = r.at(index, g.Number).highest
	}
	reply, err := r.search(ctx, g.Number, dsl.Object{
		"query": r.orGaps(g, seen.After(g)), "sort": bySeqNo("asc"), "size": batchSize, "_source": false, "seq_no_primary_term": true,
		"explain": r.in.IsElasticsearch(), // which names each hit's node
	})
	if err != nil {
		return Batch{}, err
	}
	hits := reply.Get("hits.hits").Array()
	r.isBehind = r.isBehind || len(hits) == batchSize
	b := Batch{in: r.in, number: g.Number, numbers: map[*position][]int64{}}
	byIndex := map[string][]int64{}
	for _, hit := range hits {
		index := strings.Clone(hit.Get("_index").Str)
		if term := hit.Get("_primary_term").Int(); term > r.at(index, g.Number).mark.Term {
			r.isBehind = true
			return Batch{}, r.noteTerm(ctx, index, g.Number, term)
		}
		if node := hit.Get("_node").Str; node != "" && !slices.Contains(b.nodes, node) {
			b.nodes = append(b.nodes, node)
		}
		byIndex[index] = append(byIndex[index], NumberOf(hit))
	}
	var queries []dsl.Object
	for index, numbers := range byIndex {
		b.numbers[r.at(index, g.Number)] = numbers
		queries = append(queries, dsl.All(dsl.InIndices([]string{index}), dsl.Object{"terms": dsl.Object{"_seq_no": numbers}}))
	}
	if len(queries) > 0 {
		b.Query = dsl.Any(queries...)
	}
	return b, nil
}

// On returns a table whose searches read the batch's shards, and of those the copies that listed it.
// Another copy may not have its documents yet.
func (b Batch) On(t *schema.Table) *schema.Table {
	copies := cluster.Primaries
	if len(b.nodes) > 0 {
		copies = "_prefer_nodes:" + strings.Join(b.nodes, ",")
	}
	return t.OnShard(b.number, max(t.MostShards(), b.number+1)).OnCopies(copies)
}

// Done marks the batch's documents as seen. Until then, the cursor stays at its shards.
func (b Batch) Done() {
	b.cursor.waiting = b.cursor.waiting[1:]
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
