package cache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/internal/schema"
)

// content says what one slice holds. Its token is empty where the copies of a shard disagree.
type content struct {
	token     catalog.Key
	documents int64
}

// contents returns the slices that have documents, from the first that is counted on.
func (r *refresh) contents(ctx context.Context) (map[int64]content, error) {
	var takes []func() (map[int64]content, error)
	for _, preference := range r.copies {
		takes = append(takes, catalog.Beside(func() (map[int64]content, error) { return r.contentsOf(ctx, r.table.OnCopies(preference)) }))
	}
	one, err := takes[0]()
	other, failure := takes[len(takes)-1]()
	agreed := map[int64]content{}
	for _, slice := range slices.Concat(slices.Collect(maps.Keys(one)), slices.Collect(maps.Keys(other))) {
		agreed[slice] = one[slice]
		if one[slice] != other[slice] {
			agreed[slice] = content{documents: one[slice].documents}
		}
	}
	return agreed, cmp.Or(err, failure)
}

func (r *refresh) contentsOf(ctx context.Context, t *schema.Table) (map[int64]content, error) {
	window := r.window
	window.From = r.from
	counted, counts, err := r.tallies(ctx, sliceCounter{catalog: r.query.Catalog, table: t, width: r.width}, window, r.sight)
	if err != nil {
		return nil, err
	}
	// A crash hands numbers out again under a higher term, so equal tallies need an equal term.
	shardKeys := map[catalog.Shard]string{}
	for shard, newest := range counts.newest {
		shardKeys[shard] = fmt.Sprint(r.access[shard.Index], shard.Number, newest.Term)
	}
	contents := map[int64]content{}
	for slice, shards := range counted {
		if !r.from.IsZero() && r.start(slice).Before(r.from) {
			continue
		}
		var evidence []string
		var documents int64
		isTied := true
		for shard, tally := range shards {
			evidence = append(evidence, fmt.Sprint(shardKeys[shard], tally))
			documents += tally.Count
			isTied = isTied && shardKeys[shard] != ""
		}
		slices.Sort(evidence)
		if contents[slice] = (content{documents: documents}); isTied {
			contents[slice] = content{catalog.KeyOf(evidence...), documents}
		}
	}
	return contents, nil
}

// cutsShards reports whether a table's snapshot answers for parts of some shards, where it is asked for each shard number.
func cutsShards(t *schema.Table) bool {
	most := t.MostShards()
	return t.View.Snapshot != "" && !t.Everywhere(func(index schema.Index) bool { return index.Shards == most })
}

// tallies brings a table's counts up to date, for a window that starts with a slice. All steps and kept columns
// share the counts, and so do all callers who see the same documents.
func (c *Cache) tallies(
	ctx context.Context, counter sliceCounter, window catalog.Window, sight catalog.Sight,
) (counted tallies, next *sliceCounts, err error) {
	t, width, span := counter.table, counter.width, window
	about := []catalog.Key{"counts", catalog.Key(fmt.Sprint(width, t.View.Copies, cutsShards(t)))}
	for _, name := range t.Indices {
		about = append(about, sight.Of(name, schema.Cell{Path: window.Path}))
	}
	key := catalog.KeyOf(about...)
	if !window.To.IsZero() {
		span.To = window.To.Truncate(width).Add(width)
	}
	stored, _ := c.store.get(key, catalog.Evidence{}, 0)
	if earlier, ok := stored.(*sliceCounts); ok && len(earlier.settled) <= mostSlices {
		wider := *earlier.span
		if span.From.Before(wider.From) && (span.To.IsZero() || span.To.After(wider.From)) {
			wider.From = span.From
		}
		if wider.Covers(span) {
			counted, next, err = counter.take(ctx, earlier, wider)
		}
	}
	if counted == nil && err == nil {
		if !span.To.IsZero() { // with room to slide
			span.To = span.To.Add(fineCount * width)
		}
		if next, err = counter.start(ctx, span); err == nil {
			counted, next, err = counter.take(ctx, next, span)
		}
	}
	if counted == nil {
		return nil, nil, cmp.Or(err, errMoved)
	}
	c.store.put(key, catalog.Evidence{}, time.Now(), next, next.bytes())
	return counted, next, nil
}
