package mirror

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"pplproxy/changefeed"
	"pplproxy/internal/dsl"
)

// key finds a document.
type key struct {
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
}

func keyOf(hit gjson.Result) key { return key{hit.Get("_id").Str, hit.Get("_routing").Str} }

// ledger lists the documents that were seen in a shard, by sequence number. No search shows
// a delete, but the count of a range of old numbers can only fall, and so gives it away.
// The ids are in a journal, and memory holds about a byte a document.
type ledger struct {
	journal *journal
	blocks  []block
}

const (
	blockSize = 32
	// fanOut is into how many parts a range with a lower count is cut.
	fanOut = 32
)

type block struct {
	first, last, offset int64
	length, alive       int32
	// gone has a bit for each of the first entries that is known to be gone.
	gone uint32
}

type entry struct {
	Number int64 `json:"n"`
	key
}

func (l *ledger) add(entries []entry) error {
	var text []byte
	var added []block
	for len(entries) > 0 {
		// A shrunk shard repeats numbers, and a count by range needs each in one block.
		size := min(blockSize, len(entries))
		for size < len(entries) && entries[size].Number == entries[size-1].Number {
			size++
		}
		part := entries[:size]
		entries = entries[size:]
		encoded, _ := json.Marshal(part) // of numbers and strings
		added = append(added, block{
			first: part[0].Number, last: part[len(part)-1].Number, offset: int64(len(text)), length: int32(len(encoded)), alive: int32(size),
		})
		text = append(text, encoded...)
	}
	start, err := l.journal.append(text)
	if err != nil {
		return err
	}
	for _, b := range added {
		b.offset += start
		l.blocks = append(l.blocks, b)
	}
	return nil
}

// vanished hands over the keys of documents that were deleted or replaced, or share a number with one, and then forgets them.
func (l *ledger) vanished(ctx context.Context, shard changefeed.Shard, each func([]key) error) error {
	l.blocks = slices.DeleteFunc(l.blocks, func(b block) bool { return b.alive == 0 })
	var changed []*block
	for spans := [][]block{l.blocks}; len(l.blocks) > 0 && len(spans) > 0; {
		some := spans[:min(len(spans), fanOut)]
		lower, err := lowerParts(ctx, shard, some)
		if err != nil {
			return err
		}
		spans = spans[len(some):]
		for _, part := range lower {
			if len(part) == 1 {
				changed = append(changed, &part[0])
			} else {
				spans = append(spans, part)
			}
		}
	}
	for blocks := range slices.Chunk(changed, 4*fanOut) {
		if err := l.list(ctx, shard, blocks, each); err != nil {
			return err
		}
	}
	return nil
}

func rangeOf(first, last int64) dsl.Object {
	return dsl.Range("_seq_no", dsl.Object{"gte": first, "lte": last})
}

// lowerParts cuts spans up, and returns the parts that have lost documents.
func lowerParts(ctx context.Context, shard changefeed.Shard, spans [][]block) (lower [][]block, err error) {
	var parts [][]block
	var within, ranges []dsl.Object
	for _, span := range spans {
		within = append(within, rangeOf(span[0].first, span[len(span)-1].last))
		parts = slices.AppendSeq(parts, slices.Chunk(span, (len(span)+fanOut-1)/fanOut))
	}
	for i, part := range parts {
		ranges = append(ranges, dsl.Object{"key": strconv.Itoa(i), "from": part[0].first, "to": part[len(part)-1].last + 1})
	}
	counts, err := bucketsOf(ctx, shard, within, dsl.Object{"range": dsl.Object{"field": "_seq_no", "ranges": ranges}})
	for _, bucket := range counts {
		part, expected := parts[bucket.Get("key").Int()], 0
		for _, b := range part {
			expected += int(b.alive)
		}
		if bucket.Get("doc_count").Int() < int64(expected) {
			lower = append(lower, part)
		}
	}
	return lower, err
}

func bucketsOf(ctx context.Context, shard changefeed.Shard, within []dsl.Object, aggregation dsl.Object) ([]gjson.Result, error) {
	reply, err := shard.Search(ctx, dsl.Object{"size": 0, "track_total_hits": false, "query": dsl.Any(within...), "aggs": dsl.Object{"a": aggregation}})
	return reply.Get("aggregations.a.buckets").Array(), err
}

func (l *ledger) list(ctx context.Context, shard changefeed.Shard, blocks []*block, each func([]key) error) error {
	var within []dsl.Object
	for _, b := range blocks {
		within = append(within, rangeOf(b.first, b.last))
	}
	buckets, err := bucketsOf(ctx, shard, within, dsl.Object{"terms": dsl.Object{"field": "_seq_no", "size": len(blocks) * blockSize}})
	if err != nil {
		return err
	}
	live := map[int64]int32{}
	for _, bucket := range buckets {
		live[bucket.Get("key").Int()] = int32(bucket.Get("doc_count").Int())
	}
	var suspects []key
	after := make([]block, len(blocks))
	for i, b := range blocks {
		var entries []entry
		if err := l.journal.decode(b.offset, int(b.length), &entries); err != nil {
			return err
		}
		listed := map[int64]int32{}
		for _, e := range entries {
			listed[e.Number]++
		}
		after[i] = block{first: b.first, last: b.last, offset: b.offset, length: b.length}
		for number := range listed {
			after[i].alive += live[number]
		}
		for bit, e := range entries {
			if live[e.Number] < listed[e.Number] && b.gone&(1<<bit) == 0 {
				suspects = append(suspects, e.key)
			}
			if live[e.Number] == 0 {
				after[i].gone |= 1 << bit
			}
		}
	}
	if err := each(suspects); err != nil {
		return err
	}
	for i, b := range blocks {
		*b = after[i]
	}
	return nil
}

// journal is a temporary file that only grows, and has no name while it is open.
type journal struct {
	file *os.File
	size atomic.Int64
}

func openJournal(dir string) (*journal, error) {
	file, err := os.CreateTemp(dir, "pplproxy-move-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return &journal{file: file}, nil
}

func (j *journal) append(data []byte) (offset int64, err error) {
	offset = j.size.Add(int64(len(data))) - int64(len(data))
	_, err = j.file.WriteAt(data, offset)
	return offset, err
}

func (j *journal) decode(offset int64, length int, into any) error {
	return json.NewDecoder(io.NewSectionReader(j.file, offset, int64(length))).Decode(into)
}
