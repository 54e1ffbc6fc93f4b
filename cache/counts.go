package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// sliceCounts tell which documents each time slice of a source holds, by their tallies. Keeping
// them up to date reads only the documents that were written since. They are immutable.
type sliceCounts struct {
	// span is the whole slices that they cover. It is nil before the first count.
	span *catalog.Window
	// settled has the tallies of the documents up to marks, which can only go away, and
	// alive is how many such documents there are in all, at any time.
	settled tallies
	marks   catalog.Marks
	alive   int64
	// newest ties them to the shards' histories.
	newest catalog.Watermarks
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

func (c *sliceCounts) bytes() (size int64) {
	for _, shards := range c.settled {
		size += 256 + 64*int64(len(shards))
	}
	return size + 192*int64(len(c.marks))
}

var errSeveralTimes = errors.New("some document has no time, or several")

// sliceCounter counts the documents that a table views.
type sliceCounter struct {
	catalog *catalog.Catalog
	table   *schema.Table
	width   time.Duration
	// standsAlone is set if neither a snapshot nor a second count shows that the tallies are of one moment.
	standsAlone bool
}

// start returns counts that cover nothing yet. Their marks are those of the documents from a span's start on.
func (c sliceCounter) start(ctx context.Context, span catalog.Window) (*sliceCounts, error) {
	span.To = time.Time{}
	replies, err := c.catalog.SearchShards(ctx, c.table, func(catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "query": span.Query(), "aggs": catalog.ByIndex(c.table, dsl.Object{"last": catalog.Ends()["last"]})}
	})
	if err != nil {
		return nil, err
	}
	counts := &sliceCounts{settled: tallies{}, newest: catalog.Watermarks{}}
	for shard, bucket := range catalog.Buckets(replies) {
		_, counts.newest[shard] = catalog.EndsOf(c.table, shard, bucket)
	}
	counts.marks = counts.newest.Numbers().Settled(nil)
	counts.alive, err = c.alive(ctx, counts.marks)
	return counts, err
}

func (c sliceCounter) alive(ctx context.Context, marks catalog.Marks) (alive int64, err error) {
	replies, err := c.catalog.SearchShards(ctx, c.table, func(group catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "track_total_hits": true, "query": marks.UpTo(group)}
	})
	for _, reply := range replies {
		alive += reply.Get("hits.total.value").Int()
	}
	return alive, err
}

// advance returns where the shards stand, or nil if one has another history or is behind.
func (c sliceCounter) advance(ctx context.Context, earlier catalog.Watermarks) (catalog.Watermarks, error) {
	now, broken, err := c.catalog.Advance(ctx, c.table, earlier)
	for shard, mark := range earlier {
		if broken[shard] || now[shard].Term != mark.Term {
			return nil, err
		}
	}
	return now, err
}

// take returns the tallies of all slices of a span, which holds the earlier one, and the counts for next time.
// Both are nil if a settled document has gone, as after an update, a delete or a crash.
func (c sliceCounter) take(ctx context.Context, earlier *sliceCounts, span catalog.Window) (tallies, *sliceCounts, error) {
	// Counted before the search, a document could be alive there and have its successor in the search.
	stillAlive := func() (int64, error) { return c.alive(ctx, earlier.marks) }
	if !c.standsAlone {
		stillAlive = catalog.Beside(stillAlive)
	}
	advanced := catalog.Beside(func() (catalog.Watermarks, error) { return c.advance(ctx, earlier.newest) })
	next := &sliceCounts{span: &span, marks: earlier.newest.Numbers().Settled(earlier.marks), alive: earlier.alive}
	uncounted := c.within(span)
	if earlier.span != nil && *earlier.span == span {
		uncounted = dsl.MatchNone()
	} else if earlier.span != nil {
		uncounted = dsl.All(uncounted, dsl.Not(c.within(*earlier.span)))
	}
	replies, err := c.catalog.SearchShards(ctx, c.table, func(group catalog.ShardGroup) dsl.Object {
		ages := dsl.Object{"old": earlier.marks.UpTo(group), "recent": next.marks.After(group)}
		return dsl.Object{"size": 0, "query": dsl.Any(earlier.marks.After(group), uncounted), "aggs": c.aggregations(span, ages)}
	})
	alive, countErr := stillAlive()
	newest, advanceErr := advanced()
	if err = cmp.Or(err, countErr, advanceErr); err != nil || alive != earlier.alive || newest == nil {
		return nil, nil, err
	}
	next.newest = newest
	settling, recent := tallies{}, tallies{}
	for shard, bucket := range catalog.Buckets(replies) {
		ages, into := bucket.Get("age.buckets"), recent
		next.alive += ages.Get("_other_.numbers.count").Int()
		if tally := catalog.TallyOf(ages.Get("recent.numbers")); tally.Count > 0 && tally.Fills(next.marks.Of(shard), newest[shard].Number) {
			next.marks[shard] = newest[shard].Number
			next.alive += tally.Count
			into = settling
		}
		settles := settling.add(shard, ages.Get("old"), c.width) && settling.add(shard, ages.Get("_other_"), c.width)
		if !settles || !into.add(shard, ages.Get("recent"), c.width) {
			return nil, nil, errSeveralTimes
		}
	}
	next.settled = earlier.settled.with(settling)
	return next.settled.with(recent), next, nil
}

// within matches the documents that may have a time in a span, and so those without one too where that can matter.
func (c sliceCounter) within(span catalog.Window) dsl.Object {
	switch {
	case span.From.IsZero() && span.To.IsZero():
		return dsl.MatchAll()
	case c.table.Field(span.Path).MayBeLate():
		return dsl.Any(span.Query(), dsl.Not(dsl.Exists(span.Path)))
	}
	return span.Query()
}

func (c sliceCounter) aggregations(span catalog.Window, ages dsl.Object) dsl.Object {
	count := func(field string) dsl.Object { return dsl.Object{"value_count": dsl.Object{"field": field}} }
	return catalog.ByIndex(c.table, dsl.Object{"age": dsl.Object{
		"filters": dsl.Object{"other_bucket": true, "filters": ages},
		"aggs": dsl.Object{"numbers": catalog.Numbers, "span": dsl.Object{"filter": c.within(span), "aggs": dsl.Object{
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
		t[number][shard] = t[number][shard].Plus(tally)
		counted += tally.Count
		if t[number][shard].Sum >= 1<<53 {
			return false
		}
	}
	return counted == span.Get("count.value").Int() && counted == span.Get("times.value").Int()
}
