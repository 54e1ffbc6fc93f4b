package changefeed

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// batchSize is the most documents in a Batch.
const batchSize = 1000

// mostIndices keeps a search under the cluster's limit on clauses.
var mostIndices = 200

// Cursor knows which documents of a source have been seen. It looks at all shards, and then gives
// each that has news one batch before it looks again, so no shard waits for a busy one.
type Cursor struct {
	shards map[catalog.Shard]*position
	// waiting has a group for each batch that is left from the last look.
	waiting []catalog.ShardGroup
	// isBehind is set if the next look is known to find something.
	isBehind bool
}

// position is how far one shard has been seen.
type position struct {
	// mark has the number of the newest document at the last look, and the highest term of any.
	mark    catalog.Watermark
	highest int64
	// gaps are recent lower numbers that have not been visible yet. Most never will be.
	gaps []int64
}

// reading is a cursor at work on the indices that its source has now.
type reading struct {
	*Cursor
	in    *cluster.Cluster
	table *schema.Table
}

// StartCursor returns a cursor that has seen all that is visible now.
func StartCursor(ctx context.Context, in *cluster.Cluster, t *schema.Table) (*Cursor, error) {
	r := reading{&Cursor{shards: map[catalog.Shard]*position{}}, in, t}
	return r.Cursor, r.eachGroup(func(g catalog.ShardGroup) error {
		ends, err := r.ends(ctx, g)
		for index, e := range ends {
			p := r.at(index, g.Number)
			p.mark = e.last
			p.highest = e.last.Number
		}
		return err
	})
}

// at starts a new or recreated index at its beginning.
func (r reading) at(index string, number int) *position {
	shard, uuid := catalog.Shard{Index: index, Number: number}, r.table.Index(index).UUID
	if p := r.shards[shard]; p == nil || (p.mark.UUID != uuid && p.mark.UUID != "" && uuid != "") {
		r.shards[shard] = &position{mark: catalog.Watermark{UUID: uuid, Number: -1}, highest: -1}
	}
	return r.shards[shard]
}

// eachGroup visits all shards. For a caller who may not read the settings, it goes on until a number has none.
func (r reading) eachGroup(visit func(catalog.ShardGroup) error) error {
	most := r.table.MostShards()
	for number := 0; len(r.table.Indices) > 0 && (most == 0 || number < most); number++ {
		for indices := range slices.Chunk(r.table.Indices, mostIndices) {
			err := visit(catalog.ShardGroup{Indices: indices, Number: number})
			if most == 0 && number > 0 && errors.Is(err, ErrNoShard) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r reading) search(ctx context.Context, number int, body dsl.Object) (gjson.Result, error) {
	body["track_total_hits"] = false
	return Shard{Cluster: r.in, Index: r.table.Pattern, Number: number}.Search(ctx, body)
}

// orGaps adds to a query the documents that have filled a gap.
func (r reading) orGaps(g catalog.ShardGroup, query dsl.Object) dsl.Object {
	queries := []dsl.Object{query}
	for _, index := range g.Indices {
		if gaps := r.at(index, g.Number).gaps; len(gaps) > 0 {
			queries = append(queries, dsl.All(dsl.InIndices([]string{index}), dsl.Object{"terms": dsl.Object{"_seq_no": gaps}}))
		}
	}
	return dsl.All(dsl.InIndices(g.Indices), dsl.Any(queries...))
}

type ends struct{ first, last catalog.Watermark }

// ends returns, by index, the oldest and the newest of the documents in gaps and from the marks on.
func (r reading) ends(ctx context.Context, g catalog.ShardGroup) (map[string]ends, error) {
	marks := catalog.Watermarks{}
	for _, index := range g.Indices {
		marks[catalog.Shard{Index: index, Number: g.Number}] = r.at(index, g.Number).mark
	}
	reply, err := r.search(ctx, g.Number, dsl.Object{
		"size": 0, "query": r.orGaps(g, marks.From(g)), "aggs": catalog.ByIndex(r.table, catalog.Ends()),
	})
	found := map[string]ends{}
	for shard, bucket := range catalog.Buckets([]catalog.GroupReply{{Result: reply, Number: g.Number}}) {
		first, last := catalog.EndsOf(r.table, shard, bucket)
		found[shard.Index] = ends{first, last}
	}
	return found, err
}

// look queues the shards of a group that have news, as many together as fit a batch.
func (r reading) look(ctx context.Context, g catalog.ShardGroup) error {
	found, err := r.ends(ctx, g)
	if err != nil {
		return err
	}
	var room int64
	for _, index := range g.Indices {
		p := r.at(index, g.Number)
		e, exists := found[index]
		if p.mark.Number >= 0 && (!exists || e.last.Number < p.mark.Number) {
			// The marked document was deleted, or lost in a crash. The next look finds the one that is newest now.
			p.mark.Number = -1
			r.isBehind = true
		} else if exists {
			p.mark.Number = e.last.Number
		}
		if !exists {
			continue
		}
		if err := r.noteTerm(ctx, index, g.Number, e.last.Term); err != nil {
			return err
		}
		if news := max(e.last.Number-p.highest, 0); news > 0 || slices.Contains(p.gaps, e.first.Number) {
			if room <= news {
				r.waiting = append(r.waiting, catalog.ShardGroup{Number: g.Number})
				room = batchSize
			}
			last := &r.waiting[len(r.waiting)-1]
			last.Indices = append(last.Indices, index)
			room -= news + 1
		}
	}
	return nil
}

// noteTerm goes back to where a new primary began, since a crash may have had it hand out numbers again.
// Terms only rise along a shard's numbers, and no document of a new one has been seen.
func (r reading) noteTerm(ctx context.Context, index string, number int, term int64) error {
	p := r.at(index, number)
	if term <= p.mark.Term {
		return nil
	}
	kept := int64(-1)
	// Documents up to low are of known terms, and those from high are not. Most often nothing was lost.
	for low, high, middle := int64(-1), p.highest+1, p.highest; high-low > 1; middle = (low + high) / 2 {
		reply, err := r.search(ctx, number, dsl.Object{
			"query": dsl.All(dsl.InIndices([]string{index}), dsl.Range("_seq_no", dsl.Object{"gt": low, "lte": middle})),
			"sort":  bySeqNo("desc"), "size": 1, "seq_no_primary_term": true, "_source": false,
		})
		if err != nil {
			return err
		}
		switch newest := reply.Get("hits.hits.0"); {
		case newest.Get("_primary_term").Int() > p.mark.Term:
			high = NumberOf(newest)
		case newest.Exists():
			kept = NumberOf(newest)
			low = middle
		default:
			low = middle
		}
	}
	p.mark.Term = term
	p.highest = kept
	p.gaps = slices.DeleteFunc(p.gaps, func(gap int64) bool { return gap > kept })
	return nil
}

func bySeqNo(order string) []dsl.Object {
	return []dsl.Object{{"_seq_no": dsl.Object{"order": order, "unmapped_type": "long"}}}
}

// Next looks for a batch, among the indices that the source has now.
func (c *Cursor) Next(ctx context.Context, in *cluster.Cluster, t *schema.Table) (Batch, error) {
	r := reading{c, in, t}
	if len(c.waiting) == 0 {
		c.isBehind = false
		if err := r.eachGroup(func(g catalog.ShardGroup) error { return r.look(ctx, g) }); err != nil {
			c.waiting = nil // so that a shard which cannot be read shows as a lasting failure
			return Batch{}, err
		}
	}
	if len(c.waiting) == 0 {
		return Batch{More: c.isBehind}, nil
	}
	batch, err := r.list(ctx, c.waiting[0])
	batch.cursor = c
	batch.More = len(c.waiting) > 1 || c.isBehind
	if errors.Is(err, ErrNoShard) {
		c.waiting = nil // its indices may be gone
	} else if err == nil && batch.Query == nil {
		batch.Done()
	}
	return batch, err
}
