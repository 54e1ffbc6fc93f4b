package mirror

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/changefeed"
	"pplproxy/internal/dsl"
)

// feed is one shard of the serving side.
type feed struct {
	changefeed.Shard
	ledger
	// The ledger goes up to seen. An earlier owner may have copied further, up to done.
	seen, done int64
	// hasGaps is set if a number was not a live document, which any delete is not.
	hasGaps bool
	// unsure are such numbers that are not committed, and so may belong to a write that was under way.
	unsure []int64
}

// restart has the feed list all again, and copy what is after done.
func (f *feed) restart(done int64) { f.seen, f.done, f.blocks, f.unsure = -1, done, nil, nil }

// limit is the number up to which a feed is read. With a translog that is synced only every
// few seconds, the committed number is that far behind, so the feed goes past it.
func (p *part) limit(f *feed) int64 {
	if p.original.isAsync() {
		return p.state.Heads[f.Number]
	}
	return p.state.Committed[f.Number]
}

// recheck looks for documents that have appeared under unsure numbers.
func (p *part) recheck(ctx context.Context, f *feed) error {
	for numbers := range slices.Chunk(f.unsure, 10_000) {
		reply, err := f.Search(ctx, dsl.Object{"size": 1, "_source": false, "query": dsl.Object{"terms": dsl.Object{"_seq_no": numbers}}})
		if err != nil {
			return err
		} else if reply.Get("hits.hits.0").Exists() {
			f.restart(numbers[0] - 1)
			p.needsSweep = true
			return nil
		}
	}
	f.unsure = slices.DeleteFunc(f.unsure, func(number int64) bool { return number <= p.state.Committed[f.Number] })
	return nil
}

// read lists a feed's documents up to a number, and writes those that are not done. It reads one page ahead.
func (p *part) read(ctx context.Context, f *feed, to int64, asked changefeed.Reading, deadline time.Time) error {
	type page struct {
		hits    []gjson.Result
		through int64
	}
	pages, from := make(chan page), f.seen
	reading, stop := context.WithCancel(ctx)
	defer stop()
	var reader errgroup.Group
	reader.Go(func() error {
		defer close(pages)
		return f.Changes(reading, from, to, asked, func(hits []gjson.Result, through int64) error {
			select {
			case pages <- page{hits, through}:
			case <-reading.Done():
				return reading.Err()
			}
			if through < to && time.Now().After(deadline) {
				return errTimeIsUp
			}
			return nil
		})
	})
	for next := range pages {
		if next.through > f.done {
			if err := p.write(ctx, next.hits); err != nil {
				return err
			}
		}
		entries := make([]entry, len(next.hits))
		for i, hit := range next.hits {
			entries[i] = entry{changefeed.NumberOf(hit), keyOf(hit)}
			delete(p.pending, entries[i].key)
		}
		if err := f.add(entries); err != nil {
			return err
		}
		for number := max(f.seen, p.state.Committed[f.Number]) + 1; number <= next.through; number++ {
			if _, isLive := slices.BinarySearchFunc(entries, number, func(e entry, n int64) int { return cmp.Compare(e.Number, n) }); !isLive {
				f.unsure = append(f.unsure, number)
			}
		}
		numbers := slices.CompactFunc(entries, func(a, b entry) bool { return a.Number == b.Number })
		f.hasGaps = f.hasGaps || int64(len(numbers)) < next.through-f.seen
		f.seen, f.done = next.through, max(f.done, next.through)
	}
	return reader.Wait()
}
