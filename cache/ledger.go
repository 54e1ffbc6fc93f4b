package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"time"

	"github.com/tidwall/gjson"
)

// ledger tells which documents each time slice of a source holds, by their tallies. Keeping
// it up to date reads only the documents that were written since. It is immutable.
type ledger struct {
	// span is the whole slices that it covers.
	span catalog.Window
	// settled has the tallies of the documents up to marks, which can only go away, and
	// alive is how many such documents there are in all, at any time.
	settled tallies
	marks   catalog.Marks
	alive   int64
	// highest has the greatest numbers that were seen.
	highest catalog.Marks
}

// tallies go by a slice's number.
type tallies map[int64]map[catalog.Shard]catalog.Tally

func (t tallies) with(more tallies) tallies {
	sum := maps.Clone(t)
	for slice, shards := range more {
		sum[slice] = maps.Clone(shards)
		for shard, tally := range t[slice] {
			sum[slice][shard] = tally.Plus(shards[shard])
		}
	}
	return sum
}

func (l *ledger) bytes() (size int64) {
	for _, shards := range l.settled {
		size += 256 + 64*int64(len(shards))
	}
	return size + 128*int64(len(l.marks))
}

var errUnsliceable = errors.New("some document has no time, or several")

// census reads a source for a ledger: in a snapshot, or else the copies that a label chooses.
type census struct {
	catalog  *catalog.Catalog
	table    *schema.Table
	snapshot *cluster.Snapshot
	copies   string
	width    time.Duration
}

// start returns a ledger with nothing settled.
func (c census) start(ctx context.Context, span catalog.Window) (*ledger, error) {
	replies, err := c.catalog.SearchShards(ctx, c.table, c.snapshot, func(catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "aggs": catalog.ByIndex(c.table, dsl.Object{"highest": dsl.Object{"max": dsl.Object{"field": "_seq_no"}}})}
	})
	l := &ledger{span: span, settled: tallies{}, highest: catalog.Marks{}}
	for shard, bucket := range catalog.Buckets(replies) {
		l.highest[shard] = int64(bucket.Get("highest.value").Float())
	}
	return l, err
}

// take returns the tallies of all slices, and the ledger for next time. Both are nil if a
// settled document has gone, as after an update or a delete, or if a shard is behind.
func (c census) take(ctx context.Context, l *ledger) (tallies, *ledger, error) {
	settled := catalog.Beside(func() ([]catalog.GroupReply, error) {
		return c.catalog.SearchShards(ctx, c.table, c.snapshot, func(group catalog.ShardGroup) dsl.Object {
			return dsl.Object{"size": 0, "track_total_hits": true, "query": l.marks.UpTo(group)}
		})
	})
	next := &ledger{span: l.span, marks: l.highest.Settled(l.marks), highest: catalog.Marks{}}
	maps.Copy(next.highest, l.marks)
	replies, err := c.catalog.SearchShards(ctx, c.table, c.snapshot, func(group catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "query": l.marks.After(group), "aggs": c.aggregations(l.span, next.marks.After(group))}
	})
	counts, failure := settled()
	if err = cmp.Or(err, failure); err != nil {
		return nil, nil, err
	}
	settling, recent, alive := tallies{}, tallies{}, int64(0)
	for _, count := range counts {
		alive += count.Get("hits.total.value").Int()
	}
	next.alive = alive
	for shard, bucket := range catalog.Buckets(replies) {
		next.highest[shard] = int64(bucket.Get("numbers.max").Float())
		older, newest, into := bucket.Get("age.buckets._other_"), bucket.Get("age.buckets.recent"), recent
		next.alive += catalog.TallyOf(older.Get("numbers")).Count
		if tally := catalog.TallyOf(newest.Get("numbers")); tally.Fills(next.marks.Of(shard), next.highest[shard]) {
			next.marks[shard], next.alive, into = next.highest[shard], next.alive+tally.Count, settling
		}
		if !settling.add(shard, older, c.width) || !into.add(shard, newest, c.width) {
			return nil, nil, errUnsliceable
		}
	}
	for shard, highest := range l.highest {
		if next.highest.Of(shard) < highest {
			return nil, nil, nil
		}
	}
	if alive != l.alive {
		return nil, nil, nil
	}
	next.settled = l.settled.with(settling)
	return next.settled.with(recent), next, nil
}

func (c census) aggregations(span catalog.Window, recent dsl.Object) dsl.Object {
	inSpan := span.Query()
	if span.From.IsZero() && span.To.IsZero() {
		inSpan = dsl.MatchAll() // so that a document without a time is noticed
	}
	count := func(field string) dsl.Object { return dsl.Object{"value_count": dsl.Object{"field": field}} }
	return catalog.ByIndex(c.table, dsl.Object{"numbers": catalog.Numbers, "age": dsl.Object{
		"filters": dsl.Object{"other_bucket": true, "filters": dsl.Object{"recent": recent}},
		"aggs": dsl.Object{"numbers": catalog.Numbers, "span": dsl.Object{"filter": inSpan, "aggs": dsl.Object{
			"count": count("_seq_no"), "times": count(span.Path),
			"slices": dsl.Object{
				"date_histogram": dsl.Object{"field": span.Path, "fixed_interval": fmt.Sprintf("%dms", c.width.Milliseconds()), "min_doc_count": 1},
				"aggs":           dsl.Object{"numbers": catalog.Numbers},
			},
		}}},
	}})
}

// add is false unless each document has one time, and the sums are exact.
func (t tallies) add(shard catalog.Shard, bucket gjson.Result, width time.Duration) bool {
	span, counted := bucket.Get("span"), int64(0)
	for _, slice := range span.Get("slices.buckets").ForEach {
		number, tally := slice.Get("key").Int()/width.Milliseconds(), catalog.TallyOf(slice.Get("numbers"))
		if t[number] == nil {
			t[number] = map[catalog.Shard]catalog.Tally{}
		}
		t[number][shard], counted = t[number][shard].Plus(tally), counted+tally.Count
		if t[number][shard].Sum >= 1<<53 {
			return false
		}
	}
	return counted == span.Get("count.value").Int() && counted == span.Get("times.value").Int()
}
