package secondary

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// A sweep splits ranges of sequence numbers into fanOut parts, down to that many numbers.
const fanOut = 32

// sweep finds the deletes up to end without reading the source's documents. Every
// live document has a record, so a range with more records than documents has lost
// some, and only such ranges are looked into.
type sweep struct {
	*pass
	shard int
	end   int64
}

func (p *pass) sweep(ctx context.Context, shard int, end int64) error {
	if err := p.cluster.Refresh(ctx, p.source.Records.Store); err != nil {
		return err
	}
	width := int64(fanOut)
	for width <= end {
		width *= fanOut
	}
	return sweep{p, shard, end}.descend(ctx, []int64{0}, width)
}

// descend sweeps the ranges of one width that begin at starts.
func (s sweep) descend(ctx context.Context, starts []int64, width int64) error {
	for some := range slices.Chunk(starts, pageSize/fanOut) {
		if width == fanOut {
			if err := s.removeDeleted(ctx, some); err != nil {
				return err
			}
			continue
		}
		short, err := s.shortParts(ctx, some, width)
		if err != nil {
			return err
		}
		if err := s.descend(ctx, short, width/fanOut); err != nil {
			return err
		}
	}
	return nil
}

// both sends one kind of search for some ranges to the records and to the source.
func (s sweep) both(ctx context.Context, starts []int64, width int64, bodyFor func(field string) dsl.Object) (records, documents gjson.Result, err error) {
	within := func(field string, more ...dsl.Object) dsl.Object {
		var ranges []dsl.Object
		for _, start := range starts {
			ranges = append(ranges, dsl.Range(field, dsl.Object{"gte": start, "lte": min(start+width-1, s.end)}))
		}
		body := bodyFor(field)
		body["query"], body["track_total_hits"] = dsl.All(append(more, dsl.Any(ranges...))...), false
		return body
	}
	reply, err := s.cluster.Search(ctx, cluster.Search{
		Indices: s.source.Records.Store, Body: within("seq_no", dsl.Terms("feed", s.source.Records.ID), dsl.Terms("shard", s.shard)),
	})
	if err != nil {
		return records, documents, err
	}
	body := within("_seq_no")
	body["stored_fields"] = "_none_"
	documents, err = s.pass.shard(s.shard).Search(ctx, body)
	return gjson.Parse(reply), documents, err
}

// shortParts returns the starts of the parts that have fewer documents than records.
func (s sweep) shortParts(ctx context.Context, starts []int64, width int64) (short []int64, err error) {
	records, documents, err := s.both(ctx, starts, width, func(field string) dsl.Object {
		return dsl.Object{"size": 0, "aggs": dsl.Object{"parts": dsl.Object{
			"histogram": dsl.Object{"field": field, "interval": width / fanOut, "min_doc_count": 1},
		}}}
	})
	live := map[int64]int64{}
	for _, part := range documents.Get("aggregations.parts.buckets").ForEach {
		live[part.Get("key").Int()] = part.Get("doc_count").Int()
	}
	for _, part := range records.Get("aggregations.parts.buckets").ForEach {
		if start := part.Get("key").Int(); part.Get("doc_count").Int() > live[start] {
			short = append(short, start)
		}
	}
	return short, err
}

// removeDeleted removes entries before records, so that a crash leaves them findable.
func (s sweep) removeDeleted(ctx context.Context, starts []int64) error {
	recorded, documents, err := s.both(ctx, starts, fanOut, func(field string) dsl.Object {
		return dsl.Object{"size": pageSize, "sort": []string{field}}
	})
	if err != nil {
		return err
	}
	live := map[int64]bool{}
	for _, hit := range documents.Get("hits.hits").ForEach {
		live[hit.Get("sort.0").Int()] = true
	}
	var entries, records bulk
	hits := recorded.Get("hits.hits").Array()
	for _, hit := range hits {
		if r := (record{Key: hit.Get("_source.key").Str, Shard: s.shard, SeqNo: hit.Get("sort.0").Int()}); !live[r.SeqNo] {
			for _, f := range s.feeds {
				entries.remove(f, r)
			}
			records.remove(s.source.Records, r)
		}
	}
	if err := s.send(ctx, &entries, &records); err != nil {
		return err
	}
	return s.throttle(ctx, len(hits))
}
