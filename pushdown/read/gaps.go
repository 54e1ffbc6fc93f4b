package read

import (
	"context"
	"maps"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// fewDocuments are all looked at, whether or not the field was seen to hold arrays.
	fewDocuments = 2000
	// mostUncounted new documents in a shard are looked at without counting them first.
	mostUncounted = 20_000
)

// proof says that no document in a window has a gap, up to some marks. A document never
// changes under its number, so that stays true. It is immutable.
type proof struct {
	window catalog.Window
	// All documents up to checked were looked at. Above floor one may still appear late, which tail would show.
	checked, floor catalog.Marks
	tail           map[catalog.Shard]catalog.Tally
	// arrays is set once the field was seen to hold several values, and refuted once a gap was found.
	arrays, refuted bool
}

var proofs = catalog.NewFact[*proof](time.Hour)

// gapCheck looks for one gap among the documents that a search could read.
type gapCheck struct {
	source
	*pushdown.Gap
}

// hasGap looks at a document once, where the indices' settings let it be known again.
func (s source) hasGap(ctx context.Context, gap *pushdown.Gap) (bool, error) {
	c, t := gapCheck{s, gap}, s.Table
	if s.cluster.IsElasticsearch() && !gap.Late {
		if found, err := s.finds(ctx, c.among(dsl.All(gap.Within, dsl.Terms("_ignored", gap.Indexed)))); found || err != nil {
			return found, err
		}
	}
	if t.MostShards() == 0 || !t.HasSeqNos() {
		return c.checkMatches(ctx)
	}
	about, window := []any{gap, t.Written}, c.window()
	for _, name := range t.Indices {
		about = append(about, []byte(t.Index(name).Identity))
	}
	key := s.statsKey(ctx, about, window.Path)
	p, _ := proofs.Recall(s.catalog, key)
	if p == nil || !p.window.Covers(window) {
		p = &proof{window: window}
		if !window.From.IsZero() && !window.To.IsZero() { // with room to slide
			p.window.To = window.To.Add(window.To.Sub(window.From))
		}
	}
	if !p.refuted {
		next, err := c.extend(ctx, p)
		if err != nil {
			return false, err
		}
		if next != nil {
			proofs.RememberSized(s.catalog, key, next, 256*int64(len(next.checked)))
			if !next.refuted {
				return false, nil
			}
		}
	}
	return c.checkMatches(ctx)
}

func (c gapCheck) among(query dsl.Object) dsl.Object {
	return c.guardRequest(pushdown.Guard{Query: query})
}

// workload has the aggregations that a workload adds up.
func (c gapCheck) workload() dsl.Object {
	aggregations := dsl.Object{"present": dsl.Object{"filter": dsl.Exists(c.Indexed)}, "lacking": dsl.Object{"filter": dsl.All(c.Within, c.Lacking)}}
	f := c.Table.Field(c.Indexed)
	if c.Longest > 0 && f != nil && !slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return m.Type != schema.Unmapped && (m.IsText() || !m.DocValues) }) {
		aggregations["values"] = dsl.Object{"value_count": dsl.Object{"field": c.Indexed}}
	}
	return aggregations
}

// workload is what some documents need.
type workload struct {
	present, lacking int64
	arrays           bool
}

func (w *workload) add(bucket gjson.Result) {
	present := bucket.Get("present.doc_count").Int()
	w.present, w.lacking = w.present+present, w.lacking+bucket.Get("lacking.doc_count").Int()
	w.arrays = w.arrays || bucket.Get("values.value").Int() > present
}

// offenders returns the query for documents with a gap, and whether it keeps to the budget.
func (c gapCheck) offenders(w workload) (query dsl.Object, affordable bool) {
	query, looks := c.Missing(), w.lacking
	if c.Exact {
		looks = 0
	}
	if w.arrays || (w.present <= fewDocuments && (c.budget == 0 || looks+w.present <= c.budget)) {
		query, looks = dsl.Any(query, c.Partial()), looks+w.present
	}
	return query, c.budget == 0 || looks <= c.budget
}

// checkMatches looks only at what the search matches, and remembers nothing.
func (c gapCheck) checkMatches(ctx context.Context) (bool, error) {
	reply, err := c.cluster.Search(ctx, cluster.Search{Indices: c.Table.Pattern, Body: dsl.Object{
		"size": 0, "query": dsl.All(c.Settled...), "aggs": c.workload(),
	}})
	var w workload
	w.add(gjson.Get(reply, "aggregations"))
	offenders, affordable := c.offenders(w)
	switch {
	case err != nil:
		return false, err
	case !affordable:
		diag.Warn(ctx, "field [%s] was answered from the index, which may lack long values or those written before it was mapped: "+
			"more than %d documents are unchecked; add ?source_check=full to check them", c.Source, c.budget)
		return false, nil
	}
	return c.finds(ctx, c.among(offenders))
}

// extend returns the proof for the documents that there are now, or nil if that costs too much.
func (c gapCheck) extend(ctx context.Context, p *proof) (*proof, error) {
	if p.checked != nil {
		if next, err := c.look(ctx, p, p.checked, dsl.Any(c.Missing(), c.Partial()), true); next != nil || err != nil {
			return next, err
		}
	}
	aggregations := c.workload()
	aggregations["matches"] = dsl.Object{"filter": dsl.All(c.Settled...), "aggs": c.workload()}
	aggregations["numbers"] = catalog.Numbers
	replies, err := c.catalog.SearchShards(ctx, c.Table, nil, func(group catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "query": c.since(p, p.floor, group), "aggs": catalog.ByIndex(c.Table, aggregations)}
	})
	all, matched, highest := workload{arrays: p.arrays}, workload{}, catalog.Marks{}
	for shard, bucket := range catalog.Buckets(replies) {
		all.add(bucket)
		matched.add(bucket.Get("matches"))
		highest[shard] = int64(bucket.Get("numbers.max").Float())
	}
	// A search for a few documents should not pay for all in its window.
	const mostSurplus = 8
	offenders, affordable := c.offenders(all)
	if err != nil || !affordable || all.present+all.lacking > mostSurplus*(matched.present+matched.lacking)+mostUncounted {
		return nil, err
	}
	return c.look(ctx, &proof{window: p.window, checked: p.floor, floor: p.floor, arrays: all.arrays}, highest, offenders, false)
}

func (c gapCheck) since(p *proof, marks catalog.Marks, group catalog.ShardGroup) dsl.Object {
	if p.window.Path == "" {
		return marks.After(group)
	}
	return dsl.All(p.window.Query(), marks.After(group))
}

// look checks the documents above p's marks. highest says how far the shards have come.
// If bounded, it returns nil where they are too many. So it does if one has appeared late.
func (c gapCheck) look(ctx context.Context, p *proof, highest catalog.Marks, offenders dsl.Object, bounded bool) (*proof, error) {
	most := int64(catalog.Unsettled*len(c.Table.Indices) + mostUncounted)
	next := &proof{window: p.window, checked: catalog.Marks{}, floor: highest.Settled(p.floor), tail: map[catalog.Shard]catalog.Tally{}, arrays: p.arrays}
	maps.Copy(next.checked, p.floor)
	replies, err := c.catalog.SearchShards(ctx, c.Table, nil, func(group catalog.ShardGroup) dsl.Object {
		numbers, unchecked := dsl.Object{"numbers": catalog.Numbers}, p.checked.After(group)
		body := dsl.Object{"size": 0, "query": c.since(p, p.floor, group), "aggs": catalog.ByIndex(c.Table, dsl.Object{
			"numbers":   catalog.Numbers,
			"old":       dsl.Object{"filter": dsl.Not(unchecked), "aggs": numbers},
			"tail":      dsl.Object{"filter": next.floor.After(group), "aggs": numbers},
			"offenders": dsl.Object{"filter": dsl.All(c.since(p, p.checked, group), offenders)},
		})}
		if bounded {
			body["terminate_after"], body["track_total_hits"] = most, true
		}
		return body
	})
	if err != nil || slices.ContainsFunc(replies, func(reply catalog.GroupReply) bool {
		return bounded && reply.Get("hits.total.value").Int() >= most
	}) {
		return nil, err
	}
	for shard, bucket := range catalog.Buckets(replies) {
		if catalog.TallyOf(bucket.Get("old.numbers")) != p.tail[shard] {
			return nil, nil
		}
		next.checked[shard], next.tail[shard] = int64(bucket.Get("numbers.max").Float()), catalog.TallyOf(bucket.Get("tail.numbers"))
		if next.tail[shard].Fills(next.floor.Of(shard), next.checked[shard]) {
			next.floor[shard], next.tail[shard] = next.checked[shard], catalog.Tally{}
		}
		next.refuted = next.refuted || bucket.Get("offenders.doc_count").Int() > 0
	}
	return next, nil
}
