package catalog

import (
	"context"
	"net/url"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Window is the times that a query allows in one field. A zero end is open.
type Window struct {
	Path     string
	From, To time.Time
}

// Query matches the documents in the window, ends included.
func (w Window) Query() dsl.Object {
	bounds := dsl.Object{"format": "epoch_millis"}
	if w.From.Unix() > 0 { // date_nanos takes no earlier time
		bounds["gte"] = w.From.UnixMilli()
	}
	if !w.To.IsZero() && w.To.Year() < 2262 {
		bounds["lte"] = max(w.To.UnixMilli(), 0) + 1
	}
	if len(bounds) == 1 {
		return dsl.Exists(w.Path)
	}
	return dsl.Range(w.Path, bounds)
}

// Covers reports whether another window lies within this one.
func (w Window) Covers(other Window) bool {
	return !other.From.Before(w.From) && (w.To.IsZero() || (!other.To.IsZero() && !other.To.After(w.To)))
}

// reached has the indices that a window like this one last reached.
var reached = NewFact[[]string](time.Hour)

// Narrowing is a table cut down to the indices that have documents in a window.
type Narrowing struct {
	// Table is the whole one if its indices cannot be searched by name.
	Table *schema.Table

	whole  *schema.Table
	window Window
	key    Key
	// assumed are the indices that Table was made for, and checked is set if the cluster has just named them.
	assumed []string
	checked bool
}

// Narrow guesses from earlier queries where it can. The guess must pass Check.
func (c *Catalog) Narrow(ctx context.Context, t *schema.Table, w Window, guess bool) (n *Narrowing, err error) {
	n = &Narrowing{Table: t, whole: t, window: w}
	n.key = CallerKey(ctx, t.Cluster, t.Written, w.Path, w.From.Truncate(time.Hour), w.To.Truncate(time.Hour))
	var remembered bool
	if n.assumed, remembered = reached.Recall(c, n.key); !remembered || !guess {
		if n.assumed, err = n.ask(ctx, c); err != nil {
			return nil, err
		}
		n.checked = true
	}
	names := n.assumed
	if slices.ContainsFunc(names, func(name string) bool { return t.Index(name).Layout == nil }) {
		return n, nil
	}
	if len(names) == 0 { // a search needs some index
		names = t.Indices[len(t.Indices)-1:]
	}
	if len(names) < len(t.Indices) && Fits(names) && (n.namesDirectly(names) || n.hasPlainAliases(ctx, c, names, guess)) {
		n.Table = t.Only(names...)
	}
	return n, nil
}

// ask skips, as any search does, the shards whose times lie outside the window.
func (n *Narrowing) ask(ctx context.Context, c *Catalog) ([]string, error) {
	const mostIndices = 10_000
	reply, err := c.Clusters[n.whole.Cluster].Search(ctx, cluster.Search{
		Indices: n.whole.Written, Query: url.Values{"pre_filter_shard_size": {"1"}, "request_cache": {"false"}},
		Body: dsl.Object{
			"size": 0, "terminate_after": 1, "track_total_hits": false, "query": n.window.Query(),
			"aggs": dsl.Object{"indices": dsl.Object{"terms": dsl.Object{"field": "_index", "size": mostIndices}}},
		},
	})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range gjson.Get(reply, "aggregations.indices.buckets.#.key").Array() {
		names = append(names, strings.Clone(name.Str))
	}
	slices.Sort(names)
	if !slices.Equal(names, n.assumed) || len(names) == 0 {
		reached.RememberSized(c, n.key, names, int64(len(reply)))
	}
	return names, nil
}

// Check reports whether the window reaches no other index than those that are read.
func (n *Narrowing) Check(ctx context.Context, c *Catalog) (holds bool, err error) {
	if n.Table == n.whole {
		return true, nil
	}
	plain := Beside(func() (bool, error) {
		return n.namesDirectly(n.Table.Indices) || n.hasPlainAliases(ctx, c, n.Table.Indices, false), nil
	})
	names := n.assumed
	if !n.checked {
		names, err = n.ask(ctx, c)
	}
	if added := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return n.whole.Index(name).Layout != nil }); len(added) > 0 {
		c.learn(ctx, n.whole, added)
	}
	holds, _ = plain()
	return holds && err == nil && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(n.Table.Indices, name) }), err
}
