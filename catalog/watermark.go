package catalog

import (
	"context"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Watermark is a point in one shard's history: the newest document that a search saw there.
//
// A crash can lose a shard's last operations, whose numbers it then hands out again under
// a higher primary term. So a number alone proves nothing.
type Watermark struct {
	// UUID is the index's, or empty for a caller who may not read it.
	UUID         string
	Number, Term int64
}

// IsKeptBy reports whether the history still leads through w, given the shard's first document at or after w.
// One of the same term was written by the same primary, so nothing up to w was lost or numbered again.
func (w Watermark) IsKeptBy(first Watermark) bool {
	return first.UUID == w.UUID && first.Term == w.Term && first.Number >= w.Number
}

// Watermarks has a watermark for each shard that had documents.
type Watermarks map[Shard]Watermark

// Numbers returns the sequence numbers alone.
func (w Watermarks) Numbers() Marks {
	marks := Marks{}
	for shard, mark := range w {
		marks[shard] = mark.Number
	}
	return marks
}

// From matches, in a group, the documents at or after their shard's watermark.
func (w Watermarks) From(g ShardGroup) dsl.Object { return w.Numbers().beyond("gte", g) }

// Ends returns the aggregations that EndsOf reads. They go under ByIndex, over the documents of From.
func Ends() dsl.Object {
	end := func(order string) dsl.Object {
		return dsl.Object{"top_hits": dsl.Object{
			"size": 1, "sort": []dsl.Object{{"_seq_no": dsl.Object{"order": order, "unmapped_type": "long"}}}, // a new index has no mapping
			"seq_no_primary_term": true, "stored_fields": "_none_",
		}}
	}
	return dsl.Object{"first": end("asc"), "last": end("desc")}
}

// EndsOf returns the oldest and the newest document of a shard's bucket.
func EndsOf(t *schema.Table, shard Shard, bucket gjson.Result) (first, last Watermark) {
	end := func(name string) Watermark {
		hit := bucket.Get(name + ".hits.hits.0")
		return Watermark{UUID: t.Index(shard.Index).UUID, Number: hit.Get("_seq_no").Int(), Term: hit.Get("_primary_term").Int()}
	}
	return end("first"), end("last")
}

// Advance returns where a table's shards stand now, and visits only the documents since earlier.
// For the shards in broken, nothing that was learnt up to earlier can be shown to hold. Those
// of them that have no document beyond it are missing from now.
//
// Take the watermarks before computing something. Check them after, or beside, each later use of it.
func (c *Catalog) Advance(ctx context.Context, t *schema.Table, earlier Watermarks) (now Watermarks, broken map[Shard]bool, err error) {
	replies, err := c.SearchShards(ctx, t, func(g ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "query": earlier.From(g), "aggs": ByIndex(t, Ends())}
	})
	if err != nil {
		return nil, nil, err
	}
	now, broken = earlier.Advanced(t, replies)
	return now, broken, nil
}

// Advanced is Advance for the replies of a search that had From and Ends in it.
func (w Watermarks) Advanced(t *schema.Table, replies []GroupReply) (now Watermarks, broken map[Shard]bool) {
	now = Watermarks{}
	broken = map[Shard]bool{}
	for _, name := range t.Indices {
		for number := range t.Index(name).Shards {
			if _, marked := w[Shard{name, number}]; marked {
				broken[Shard{name, number}] = true
			}
		}
	}
	for shard, bucket := range Buckets(replies) {
		first, last := EndsOf(t, shard, bucket)
		now[shard] = last
		if w[shard].IsKeptBy(first) {
			delete(broken, shard)
		}
	}
	return now, broken
}
