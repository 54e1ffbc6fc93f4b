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
	counted, counts, err := r.count(ctx, t)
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

// count brings a table's counts up to date, which all of a caller's steps share.
func (r *refresh) count(ctx context.Context, t *schema.Table) (counted tallies, next *sliceCounts, err error) {
	counter := sliceCounter{r.query.Catalog, t, r.width}
	key := catalog.CallerKey(ctx, "counts", t.Identity(), r.window.Path, r.width, t.View.Copies)
	var access catalog.Evidence
	for _, name := range t.Indices {
		access.Access = catalog.KeyOf(access.Access, r.access[name])
	}
	span := catalog.Window{Path: r.window.Path, From: r.from}
	if !r.window.To.IsZero() {
		span.To = r.window.To.Truncate(r.width).Add(r.width)
	}
	stored, _ := r.store.get(key, access, 0)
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
			span.To = span.To.Add(fineCount * r.width)
		}
		if next, err = counter.start(ctx, span); err == nil {
			counted, next, err = counter.take(ctx, next, span)
		}
	}
	if counted == nil {
		return nil, nil, cmp.Or(err, errMoved)
	}
	r.store.put(key, access, time.Now(), next, next.bytes())
	return counted, next, nil
}
