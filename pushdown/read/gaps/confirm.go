package gaps

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
)

const (
	concurrentSearches = 4
	// mostGlanced and mostVisited indices in one search keep it under the cluster's limit on clauses.
	mostGlanced, mostVisited = 500, 40
)

// confirmAll confirms the proofs of some shards, and finds their pending numbers. Those that are
// at rest share one glance. Beside it, those that grow are visited.
func (p *prover) confirmAll(ctx context.Context, shards []*shard) error {
	var resting, changed []*shard
	for _, s := range shards {
		s.pending = nil
		if s.proof.isEmpty() || (s.proof.isWatched() && !s.proof.behind && !s.isGrowing()) {
			resting = append(resting, s)
		} else {
			changed = append(changed, s)
		}
	}
	glanced := catalog.Beside(func() ([]*shard, error) { return p.glance(ctx, resting) })
	err := p.catchUp(ctx, changed)
	changed, failure := glanced()
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	return p.catchUp(ctx, changed)
}

// glance returns the shards that are not as their proofs left them. Its body is the same each
// time for shards that were looked at whole, so that a node answers from its request cache.
func (p *prover) glance(ctx context.Context, shards []*shard) (changed []*shard, err error) {
	buckets, err := p.searchShards(ctx, batchesOf(shards, mostGlanced), func(batch []*shard) cluster.Search {
		query := byShard(batch, func(s *shard) dsl.Object {
			if s.proof.isEmpty() {
				return p.candidates()
			}
			watched := dsl.Range("_seq_no", dsl.Object{"gte": s.proof.Watched.From})
			unchecked := spans{}.with(span{0, s.proof.Watched.From}).without(s.proof.Settled...)
			if len(unchecked) == 0 {
				return watched
			}
			return dsl.Any(watched, dsl.All(unchecked.query(), p.candidates()))
		})
		return cluster.Search{Of: p.Table, Body: dsl.Object{"query": query, "aggs": measures()}}
	})
	for _, s := range shards {
		switch found := measureOf(buckets[s.Shard]); {
		case s.proof.isEmpty():
			s.await(found)
		case found.Tally == s.proof.Tally && found.last.Term == s.proof.Mark.Term && found.To == s.proof.Watched.To:
			s.suspects = s.suspects.with(s.proof.Suspects)
		default:
			changed = append(changed, s)
		}
	}
	return changed, err
}

// await makes the numbers around some candidates pending. The margin lets later searches start a little earlier.
func (s *shard) await(candidates measure) {
	const margin = 256
	s.pending = nil
	s.candidates = candidates.Count
	if candidates.Count > 0 {
		s.newest = max(s.newest, candidates.To-1)
		s.pending = spans{{candidates.From / margin * margin, candidates.To + margin}}.without(s.proof.covered()...)
	}
}

// measure describes some documents of one shard.
type measure struct {
	catalog.Tally
	span
	last catalog.Watermark
}

// measures returns the aggregations that measureOf reads.
func measures() dsl.Object {
	return dsl.Object{"numbers": catalog.Numbers, "last": catalog.Ends()["last"]}
}

func measureOf(bucket gjson.Result) (m measure) {
	numbers, last := bucket.Get("numbers"), bucket.Get("last.hits.hits.0")
	if m.Tally = catalog.TallyOf(numbers); m.Count > 0 {
		m.span = span{int64(numbers.Get("min").Float()), int64(numbers.Get("max").Float()) + 1}
		m.last = catalog.Watermark{Number: m.To - 1, Term: last.Get("_primary_term").Int()}
	}
	return m
}

// batchesOf splits shards into those that one search can tell apart: they have one number.
func batchesOf(shards []*shard, most int) (batches [][]*shard) {
	byNumber := map[int][]*shard{}
	for _, s := range shards {
		byNumber[s.Number] = append(byNumber[s.Number], s)
	}
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		batches = slices.AppendSeq(batches, slices.Chunk(byNumber[number], most))
	}
	return batches
}

// byShard gives each shard of a batch its own query. Every shard resolves every name that the
// result holds, so the most common query goes to all indices that are not named.
func byShard(batch []*shard, queryOf func(*shard) dsl.Object) dsl.Object {
	type group struct {
		query   dsl.Object
		indices []string
	}
	var groups []*group
	byText := map[string]*group{}
	for _, s := range batch {
		query := queryOf(s)
		text, _ := json.Marshal(query) // it is about to be sent as JSON
		if byText[string(text)] == nil {
			byText[string(text)] = &group{query: query}
			groups = append(groups, byText[string(text)])
		}
		byText[string(text)].indices = append(byText[string(text)].indices, s.Index)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.indices) - len(a.indices) })
	var queries []dsl.Object
	var named []string
	for _, g := range groups[1:] {
		named = append(named, g.indices...)
		if g.query["match_none"] == nil {
			queries = append(queries, dsl.All(dsl.InIndices(g.indices), g.query))
		}
	}
	switch common := groups[0].query; {
	case len(named) == 0:
		return common
	case common["match_none"] == nil:
		queries = append(queries, dsl.All(dsl.Not(dsl.InIndices(named)), common))
	}
	return dsl.Any(queries...)
}

// searchShards sends a search for each batch, and returns its aggregations for each shard that matched.
func (p *prover) searchShards(
	ctx context.Context, batches [][]*shard, searchOf func([]*shard) cluster.Search,
) (map[catalog.Shard]gjson.Result, error) {
	replies := make([]string, len(batches))
	var searches errgroup.Group
	searches.SetLimit(concurrentSearches)
	for i, batch := range batches {
		search := p.aimed(batch, searchOf(batch))
		searches.Go(func() (err error) {
			defer diag.Recover(&err)
			replies[i], err = p.cluster.Search(ctx, search)
			return err
		})
	}
	if err := searches.Wait(); err != nil {
		return nil, err
	}
	buckets := map[catalog.Shard]gjson.Result{}
	for i, batch := range batches {
		byIndex := map[string]gjson.Result{}
		for _, bucket := range gjson.Get(replies[i], "aggregations.indices.buckets").ForEach {
			byIndex[bucket.Get("key").Str] = bucket
		}
		if gjson.Get(replies[i], "aggregations.indices.sum_other_doc_count").Int() > 0 {
			return nil, errNoProofs
		}
		for _, s := range batch {
			buckets[s.Shard] = byIndex[s.Index]
		}
	}
	return buckets, nil
}

// aimed completes a search so that it answers for each shard of a batch.
func (p *prover) aimed(batch []*shard, search cluster.Search) cluster.Search {
	const mostIndices = 10_000
	search.Body["size"] = 0
	search.Body["track_total_hits"] = false
	search.Body["aggs"] = dsl.Object{"indices": dsl.Object{
		"terms": dsl.Object{"field": "_index", "size": mostIndices}, "aggs": search.Body["aggs"],
	}}
	query := onShard(batch[0].Number)
	maps.Copy(query, search.Query)
	maps.Copy(query, url.Values{"filter_path": {"timed_out,_shards.failed,aggregations.indices.sum_other_doc_count," +
		"aggregations.indices.buckets.key,**.numbers,**._primary_term,**.findings"}})
	search.Query = query
	search.PrefersPrimaries = true
	return search
}
