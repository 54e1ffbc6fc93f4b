// Package gaps finds out whether the index lacks values that _source has, among the documents
// that a search could read. It tries the proofs that read no _source first. Otherwise it looks
// at each document once, for all its fields, and keeps a proof for each shard.
//
// Start reading at check.go, then proof.go and prove.go.
package gaps

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
)

// Finder is what the checks of one proxy share. It is safe for concurrent use.
type Finder struct {
	// Store, if set, keeps proofs across restarts and shares them between proxies.
	Store *Store

	keeping sync.Mutex
}

// Search is what relies on the index.
type Search struct {
	Catalog *catalog.Catalog
	Table   *schema.Table
	// Filters match at least the documents that matter, whatever the index lacks.
	Filters []dsl.Object
	Gaps    []*pushdown.Gap
	// IsMasked reports whether the caller sees other values of a field than it has.
	IsMasked func(ctx context.Context, path string) (bool, error)
	// Budget, if positive, is the most documents to look at. If more are unchecked, the index is trusted, with a warning.
	Budget int64
}

// check is one call of Find.
type check struct {
	*Finder
	Search
	cluster *cluster.Cluster
	// viewed is the search's table. Proofs are of whole shards as they are now, so Table has no view.
	viewed *schema.Table
	// overBudget is set once the unchecked documents have proved too many.
	overBudget bool
	// left is how many documents a look under way has yet to see.
	left int64
}

// Find returns gaps that some document has. If it returns none, there is none.
func (f *Finder) Find(ctx context.Context, s Search) ([]*pushdown.Gap, error) {
	c := &check{Finder: f, Search: s, cluster: s.Catalog.Clusters[s.Table.Cluster], viewed: s.Table}
	c.Table = s.Table.Live()
	// The scripts are always the same, so they take nothing from the budget for new ones.
	found, err := c.run(cluster.WithCompilations(ctx, 0))
	if err != nil && c.left > 0 && diag.HasCode(context.Cause(ctx), diag.LimitExceeded) {
		return nil, errors.Join(c.outOfTime(), context.Cause(ctx))
	}
	if c.overBudget {
		diag.Warn(ctx, "[%s] was answered from the index, which may lack long values or those written before their field was mapped: "+
			"more than %d documents are unchecked; add ?source_check=full to check them", c.fields(), c.Budget)
	}
	return found, err
}

func (c *check) outOfTime() error {
	return diag.New(diag.LimitExceeded,
		"the query timed out while checking that the index of [%s] holds every value of [%s]; up to %d documents are left",
		c.Table.Written, c.fields(), c.left,
	).Hint("run it again, which goes on from what was checked; or narrow its time range, or raise plugins.ppl.query.timeout; " +
		"or trust the index with ?source_check=budget or ?source_check=off")
}

func (c *check) fields() string {
	var paths []string
	for _, gap := range c.Gaps {
		paths = append(paths, gap.Source)
	}
	slices.Sort(paths)
	return strings.Join(slices.Compact(paths), ", ")
}

func (c *check) run(ctx context.Context) ([]*pushdown.Gap, error) {
	if whole, err := c.isWholeWithoutLooking(ctx); whole || err != nil {
		return nil, err
	}
	if found, err := c.listedAsIgnored(ctx); len(found) > 0 || len(c.Gaps) == 0 || err != nil {
		return found, err
	}
	shards, err := c.prove(ctx)
	if early, ok := errors.AsType[*foundEarly](err); ok {
		return early.gaps, nil
	}
	if errors.Is(err, errNoProofs) {
		return c.lookAtMatches(ctx)
	}
	if err != nil {
		return nil, err
	}
	return c.having(ctx, func(gap *pushdown.Gap) dsl.Object { return c.offenders(gap, shards) })
}

// candidates matches the documents of the search that may have some gap.
func (c *check) candidates() dsl.Object {
	queries := make([]dsl.Object, len(c.Gaps))
	for i, gap := range c.Gaps {
		queries[i] = gap.Candidates()
	}
	return c.among(dsl.Any(queries...))
}

func (c *check) among(query dsl.Object) dsl.Object {
	return dsl.All(append(slices.Clip(c.Filters), query)...)
}

// offenders matches the documents with a gap among those that the proofs leave in doubt.
func (c *check) offenders(gap *pushdown.Gap, shards []*shard) dsl.Object {
	lackingAll, lackingSome := doubts{}, doubts{}
	for _, s := range shards {
		all, some := s.suspects.of(gap)
		for _, unchecked := range s.pending {
			all = all.hull(unchecked)
			some = some.hull(unchecked)
		}
		lackingAll.add(s.Index, all)
		lackingSome.add(s.Index, some)
	}
	if gap.Unprovable || (c.overBudget && gap.Exact) {
		return dsl.Any(gap.Missing(), lackingSome.narrow(gap.Partial()))
	}
	return dsl.Any(lackingAll.narrow(gap.Missing()), lackingSome.narrow(gap.Partial()))
}

// doubts has the numbers to look at again in each index.
type doubts map[string]span

func (d doubts) add(index string, numbers span) {
	if !numbers.isEmpty() {
		d[index] = d[index].hull(numbers)
	}
}

func (d doubts) narrow(query dsl.Object) dsl.Object {
	if len(d) == 0 || query["match_none"] != nil {
		return dsl.MatchNone()
	}
	const mostClauses = 32
	var parts []dsl.Object
	indices := slices.Sorted(maps.Keys(d))
	for group := range slices.Chunk(indices, len(indices)/mostClauses+1) {
		var numbers span
		for _, index := range group {
			numbers = numbers.hull(d[index])
		}
		parts = append(parts, dsl.All(dsl.InIndices(group), numbers.query()))
	}
	return dsl.All(dsl.Any(parts...), query)
}

// lookAtMatches is the check where nothing can be remembered.
func (c *check) lookAtMatches(ctx context.Context) ([]*pushdown.Gap, error) {
	if c.Budget > 0 {
		count, err := c.count(ctx, dsl.Object{"size": 0, "track_total_hits": c.Budget + 1, "query": c.candidates()})
		if err != nil {
			return nil, err
		}
		if c.overBudget = count > c.Budget; c.overBudget {
			return c.having(ctx, exactlyMissing)
		}
	}
	return c.having(ctx, func(gap *pushdown.Gap) dsl.Object { return dsl.Any(gap.Missing(), gap.Partial()) })
}

// exactlyMissing matches the offenders that the index itself shows.
func exactlyMissing(gap *pushdown.Gap) dsl.Object {
	if gap.Exact {
		return gap.Missing()
	}
	return dsl.MatchNone()
}

// having returns the gaps whose offenders are among the search's documents.
func (c *check) having(ctx context.Context, offenders func(*pushdown.Gap) dsl.Object) (found []*pushdown.Gap, err error) {
	has := make([]bool, len(c.Gaps))
	var searches errgroup.Group
	searches.SetLimit(concurrentSearches)
	for i, gap := range c.Gaps {
		if query := offenders(gap); query["match_none"] == nil {
			searches.Go(func() (err error) {
				defer diag.Recover(&err)
				has[i], err = c.finds(ctx, c.among(query))
				return err
			})
		}
	}
	err = searches.Wait()
	for i, gap := range c.Gaps {
		if has[i] {
			found = append(found, gap)
		}
	}
	return found, err
}

func (c *check) finds(ctx context.Context, query dsl.Object) (bool, error) {
	count, err := c.count(ctx, dsl.Object{"size": 0, "terminate_after": 1, "query": query})
	return count > 0, err
}

func (c *check) count(ctx context.Context, body dsl.Object) (int64, error) {
	reply, err := c.cluster.Search(ctx, cluster.Search{Of: c.viewed, Body: body, PrefersPrimaries: true})
	return gjson.Get(reply, "hits.total.value").Int(), err
}
