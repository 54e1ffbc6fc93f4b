package gaps

import (
	"context"
	"crypto/rand"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
)

const (
	// lookAhead is the most new documents of a shard that are looked at without asking whether the search needs them.
	lookAhead = 2000
	// lookStep is the most documents that one request of a long look reads.
	lookStep = 20_000
	// watchStep rounds where the watched numbers start, so that requests repeat and shards share clauses.
	watchStep = 4096
)

// visit is one request's work on one shard: it confirms the proof, and looks at some numbers.
type visit struct {
	*shard
	look span
	// watch is what the proof will watch afterwards.
	watch span
}

func (p *prover) newVisit(s *shard, look span) visit {
	watch := s.proof.covered().with(look).last()
	if newest := min(watch.To-1, max(s.newest, s.proof.Mark.Number)); !p.private {
		watch.From = max(watch.From, (newest-catalog.Unsettled)/watchStep*watchStep)
	}
	return visit{shard: s, look: look, watch: watch}
}

// catchUp visits shards that have changed, takes their few new documents along, and finds what is still pending.
func (p *prover) catchUp(ctx context.Context, shards []*shard) error {
	for again := false; len(shards) > 0; again = true {
		visits := map[*shard]visit{}
		for _, s := range shards {
			var ahead span
			if again {
				s.proof.Tally = catalog.Tally{}
			} else if !s.proof.behind && s.proof.isWatched() && p.scripts() {
				ahead = span{s.proof.Watched.To, s.proof.Watched.To + lookAhead}
			}
			visits[s] = p.newVisit(s, ahead)
		}
		buckets, err := p.send(ctx, p.visitable(shards), visits, true)
		if err != nil {
			return err
		}
		var weakened []*shard
		for _, s := range shards {
			if err := p.admit(s); err != nil {
				return err
			}
			watchedTo := s.proof.Watched.To
			if p.apply(visits[s], buckets[s.Shard]) != confirmed {
				weakened = append(weakened, s)
			} else {
				s.await(measureOf(buckets[s.Shard].Get("unchecked")))
			}
			if s.proof.Watched.To > watchedTo {
				s.proof.grew = time.Now()
			}
			p.keep(s)
		}
		shards = weakened // each time with less to rely on, so this ends
	}
	return nil
}

// visitable splits shards into batches whose names fit a URL.
func (p *prover) visitable(shards []*shard) (batches [][]*shard) {
	for _, batch := range batchesOf(shards, mostVisited) {
		for len(batch) > 0 {
			n := len(batch)
			for n > 1 && !indexname.Fits(strings.Join(namesOf(batch[:n]), ",")) {
				n /= 2
			}
			batches = append(batches, batch[:n])
			batch = batch[n:]
		}
	}
	return batches
}

func namesOf(batch []*shard) (names []string) {
	for _, s := range batch {
		names = append(names, s.Index)
	}
	return names
}

// send makes the visits of some batches. If asked to, it also measures the candidates that stay unchecked.
func (p *prover) send(
	ctx context.Context, batches [][]*shard, visits map[*shard]visit, measuring bool,
) (map[catalog.Shard]gjson.Result, error) {
	p.askRules(ctx)
	return p.searchShards(ctx, batches, func(batch []*shard) cluster.Search {
		part := func(numbers func(visit) span, aggregations dsl.Object) dsl.Object {
			query := byShard(batch, func(s *shard) dsl.Object { return numbers(visits[s]).query() })
			return dsl.Object{"filter": query, "aggs": aggregations}
		}
		aggregations := dsl.Object{
			"watched": part(func(v visit) span { return v.proof.Watched }, measures()),
			"watch":   part(func(v visit) span { return v.watch }, measures()),
		}
		if slices.ContainsFunc(batch, func(s *shard) bool { return !visits[s].look.isEmpty() }) {
			looking := measures()
			looking["findings"] = lookAggregation(p.Table, p.suffixes)
			aggregations["looked"] = part(func(v visit) span { return v.look }, looking)
		}
		query := byShard(batch, func(s *shard) dsl.Object {
			return spans{}.with(s.proof.Watched, visits[s].watch, visits[s].look).query()
		})
		// The names go past the filter of an alias, so that the proof holds for whole shards.
		search := cluster.Search{Indices: strings.Join(namesOf(batch), ",")}
		if measuring {
			unchecked := byShard(batch, func(s *shard) dsl.Object {
				return spans{{0, math.MaxInt64}}.without(s.proof.covered().with(visits[s].look)...).query()
			})
			candidates := dsl.All(unchecked, p.candidates())
			query = dsl.Any(query, candidates)
			if slices.ContainsFunc(batch, func(s *shard) bool { return !s.proof.isWatched() }) { // else nothing unchecked is in the query
				unchecked = candidates
			}
			aggregations["unchecked"] = dsl.Object{"filter": unchecked, "aggs": dsl.Object{"numbers": catalog.Numbers}}
		} else {
			search.Query = url.Values{"max_concurrent_shard_requests": {"1"}}
		}
		if p.private {
			search.Of = p.Table
			query = dsl.All(dsl.InIndices(namesOf(batch)), query)
		}
		search.Body = dsl.Object{"query": query, "aggs": aggregations}
		return search
	})
}

// outcome is what a visit showed of the proof that it started from.
type outcome int

const (
	confirmed outcome = iota
	// unwatched says that a watched document has gone, or that one has appeared late.
	unwatched
	// rewritten says that the shard's history may no longer lead through the mark.
	rewritten
)

// apply updates a shard's proof with the reply to its visit.
func (p *prover) apply(v visit, bucket gjson.Result) outcome {
	pr := &v.proof
	watched, looked, watch := measureOf(bucket.Get("watched")), measureOf(bucket.Get("looked")), measureOf(bucket.Get("watch"))
	result := confirmed
	switch {
	case pr.isEmpty():
	case watched.Count == 0 || watched.last.Term > pr.Mark.Term:
		// After a crash, a new primary hands out lost numbers again.
		*pr = proof{Lineage: rand.Text(), Visible: pr.Visible}
		return rewritten
	case watched.last != pr.Mark:
		// The last documents were deleted or lost. Those before them are of the old history.
		pr.Lineage = rand.Text()
		pr.Mark = watched.last
		pr.Watched.To = watched.To
		pr.settle()
	}
	if pr.isWatched() && watched.Tally != pr.Tally {
		pr.Tally = catalog.Tally{}
		result = unwatched
	}
	pr.confirmedAt = time.Now()
	pr.Suspects = pr.Suspects.with(suspectsIn(bucket.Get("looked.findings")))
	v.suspects = v.suspects.with(pr.Suspects)
	pr.unsaved += looked.Count
	covered := pr.covered().with(v.look)
	if watch.Count > 0 && covered.covers(v.watch) {
		pr.Mark = watch.last
		pr.Watched = span{v.watch.From, watch.To}
		pr.Tally = watch.Tally
	}
	if v.look.To > pr.Mark.Number {
		pr.behind = looked.To == v.look.To
	}
	if !p.private && !pr.isEmpty() {
		pr.settle(covered.below(max(watched.To, looked.To) - catalog.Unsettled)...)
		if looked.Count > 0 && looked.Fills(looked.From-1, looked.To-1) {
			pr.settle(looked.span)
		}
	}
	return result
}
