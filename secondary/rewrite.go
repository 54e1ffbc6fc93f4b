package secondary

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// strategy is the name in explain, and for ?without= and ?strategy=.
var strategy = pushdown.NewFeature("secondaryIndex", pushdown.Rewrite)

const (
	// A look-up is selective if it leaves few documents, or one in sparseness.
	fewCandidates, sparseness = 16, 10
	// lookupTimeout keeps a store in trouble from holding up queries.
	lookupTimeout = 5 * time.Second
)

// Rewrite is an engine rewriter. It looks up candidates at once, so every view of
// the source that the plan opens is newer than the entries it was given.
func (m *Manager) Rewrite(ctx context.Context, q *engine.Query, root plan.Node) (plan.Node, error) {
	c := m.known.Load()
	if len(c.Sources) == 0 || !q.Allows(strategy) {
		return root, nil
	}
	var rewrite func(plan.Node) plan.Node
	rewrite = func(n plan.Node) plan.Node {
		filters := chainAt(n)
		if filters == nil {
			return plan.MapInputs(plan.MapSubqueries(n, rewrite), rewrite)
		}
		if len(plan.FreeColumns(n)) > 0 || filters.scan.Table.View.Snapshot != "" {
			return n
		}
		if r := m.choose(ctx, c, filters, q.Force == strategy); r != nil {
			r.query, r.logical = q, n
			return &plan.Fetch{Output: n.Columns(), Reader: r}
		}
		return n
	}
	return rewrite(root), nil
}

// choose returns a reader for the first index that proves selective, or nil.
func (m *Manager) choose(ctx context.Context, c *registry, filters *chain, forced bool) *reader {
	keys, hasKeys := m.sealerOf(c)
	if !hasKeys {
		return nil
	}
	inClear, indices := filters.lookups(form{}), filters.scan.Table.Indices
	for _, name := range slices.Sorted(maps.Keys(c.Definitions)) {
		d := c.Definitions[name]
		spec := Spec{Source: filters.scan.Table.Written, Input: d.Input, Path: d.Path}
		queries := inClear[spec]
		if queries != nil && keys != nil {
			queries = filters.lookups(form{keys, d.Store})[spec]
		}
		if queries == nil {
			continue
		}
		r := &reader{Manager: m, keys: keys, name: name, definition: d, scan: filters.scan, covered: c.covered(d, indices)}
		if 2*len(r.covered) < len(indices) {
			continue
		}
		most := m.MaxCandidates
		if !forced {
			most = min(most, max(fewCandidates, r.operations()/sparseness))
		}
		var beside errgroup.Group
		beside.Go(func() error { return m.checkUnmasked(ctx, filters.scan.Table) })
		selective, err := r.lookUp(ctx, dsl.All(queries...), most)
		if err = errors.Join(err, beside.Wait()); err != nil {
			slog.Debug("a query runs without its secondary index", "index", name, "error", err)
		} else if selective {
			return r
		}
	}
	return nil
}

// checkUnmasked fails unless the context's caller reads the values that are stored. A filter on a mask would find no entry.
func (m *Manager) checkUnmasked(ctx context.Context, t *schema.Table) error {
	if m.catalog.IsUnsecured(ctx, t.Cluster) {
		return nil
	}
	access, err := m.catalog.Access(ctx, t)
	if err == nil && access.Masking {
		return fmt.Errorf("some fields of %s may be masked, or some documents hidden", t)
	}
	return err
}

// coverage is what a secondary index knows of one index of a query.
type coverage struct {
	*feed
	index, history string
	candidates     []string
	// reach has, for each shard, the highest _seq_no that the search allows for.
	reach []int64
}

func (c *registry) covered(d *definition, indices []string) (covered []*coverage) {
	for _, index := range indices {
		if src := c.Sources[index]; src != nil && src.Entries[d.Store] != nil && src.Entries[d.Store].Ready {
			covered = append(covered, &coverage{feed: src.Entries[d.Store], index: index, history: src.History})
		}
	}
	return covered
}

// operations stands in for the number of documents.
func (r *reader) operations() (count int) {
	for _, c := range r.covered {
		for _, checkpoint := range c.Checkpoints {
			count += int(checkpoint) + 1
		}
	}
	return count
}

// lookUp fills in the candidates, unless there are more than most or some feed is gone.
func (r *reader) lookUp(ctx context.Context, query dsl.Object, most int) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	byFeed := map[string]*coverage{}
	var feeds []any
	for _, c := range r.covered {
		byFeed[c.ID], feeds = c, append(feeds, c.ID)
	}
	size := most + len(feeds) + 1
	reply, err := r.cluster.Search(r.asService(ctx), cluster.Search{
		Indices: r.definition.Store, Query: url.Values{"filter_path": {"timed_out,_shards.failed,hits.hits.fields"}},
		Body: dsl.Object{
			"query": dsl.All(dsl.Terms("feed", feeds...), dsl.Any(query, dsl.Terms("other", true), dsl.Terms("marker", true))),
			"size":  size, "track_total_hits": false, "stored_fields": "_none_", "docvalue_fields": []string{"feed", "key"},
		},
	})
	hits, markers := gjson.Get(reply, "hits.hits").Array(), 0
	for _, hit := range hits {
		if key, c := hit.Get("fields.key.0"), byFeed[hit.Get("fields.feed.0").Str]; key.Exists() && c != nil {
			id, err := r.keys.reveal(key.Str)
			if err != nil {
				return false, err
			}
			c.candidates = append(c.candidates, id)
		} else {
			markers++
		}
	}
	return len(hits) < size && markers == len(feeds), err
}
