package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Documents is the dependency on a table's visible documents.
type Documents struct {
	Catalog *Catalog
	Table   *schema.Table
}

// Check implements Dependency. A table that views a snapshot is counted there.
func (d Documents) Check(ctx context.Context) (Evidence, error) {
	t := d.Table
	if t.View.Snapshot != "" {
		data, err := d.count(ctx, t)
		return Evidence{Data: data, Counted: true, SomeCopies: true}, err
	}
	// Replicas that copy segments change without counting a refresh.
	if t.Everywhere(func(index schema.Index) bool { return !index.CopiesSegments }) {
		if data, err := d.statistics(ctx); data != "" || err != nil {
			return Evidence{Data: data}, err
		}
	}
	preferences, areAll := CopiesOf(t)
	first := Beside(func() (Key, error) { return d.count(ctx, t.OnCopies(preferences[0])) })
	last := first
	if len(preferences) > 1 {
		last = Beside(func() (Key, error) { return d.count(ctx, t.OnCopies(preferences[1])) })
	}
	data, err := first()
	other, failure := last()
	return Evidence{Data: data, Counted: true, SomeCopies: !areAll || data != other}, cmp.Or(err, failure)
}

// CopiesOf returns one or two preferences that choose a table's shard copies, and whether they reach them all.
func CopiesOf(t *schema.Table) (preferences []string, areAll bool) {
	switch {
	case t.Everywhere(func(index schema.Index) bool { return index.Replicas == 0 }):
		return []string{""}, true
	case t.Everywhere(func(index schema.Index) bool { return index.Replicas <= 1 }):
		return []string{cluster.Primaries, cluster.Replicas}, true
	}
	return []string{""}, false
}

// statistics covers every copy of every shard, and is empty for a caller who may not read them. The refresh
// count tells what is visible; it restarts only with another node or commit. The highest number tells of a
// write that an idle shard has not yet refreshed.
func (d Documents) statistics(ctx context.Context) (Key, error) {
	const copies = ",indices.*.shards.*."
	t := d.Table
	var reply string
	answered, err := d.Catalog.Optional(ctx, func() (err error) {
		reply, err = d.Catalog.Clusters[t.Cluster].Do(ctx, cluster.Request{
			Method: http.MethodGet, Path: cluster.Path(t.Pattern, "_stats", "refresh"),
			Query: url.Values{"level": {"shards"}, "filter_path": {
				"_shards.failed" + copies + "routing.node" + copies + "refresh.external_total" + copies + "commit.id" + copies + "seq_no.max_seq_no",
			}},
		})
		return err
	}, "stats", t.Cluster, t.Written)
	if !answered {
		return "", err
	}
	var seen []string
	covered := 0
	for name, stats := range gjson.Get(reply, "indices").ForEach {
		shards := stats.Get("shards").Map()
		if len(shards) != t.Index(name.Str).Shards {
			continue
		}
		covered++
		for number, copies := range shards {
			for _, shardCopy := range copies.ForEach {
				seen = append(seen, name.Str+"/"+number+shardCopy.Raw)
			}
		}
	}
	if covered != len(t.Indices) || gjson.Get(reply, "_shards.failed").Int() > 0 {
		return "", Unprovable("shards-missing")
	}
	slices.Sort(seen)
	return KeyOf(seen...), nil
}

// countingTimeout bounds what a count may add to a query on a large, busy index.
// Unchanged shards answer from the node's request cache.
const countingTimeout = "1s"

var slowToCount = NewFact[bool](time.Minute)

// count serves where statistics are refused or tell too little. Within one history of a shard, whatever replaces
// a document has a higher _seq_no, so the count and the sum of the numbers cannot both stay the same.
func (d Documents) count(ctx context.Context, t *schema.Table) (Key, error) {
	key := CallerKey(ctx, t.String())
	if slow, _ := slowToCount.Recall(d.Catalog, key); slow {
		return "", Unprovable("too-large-without-stats")
	}
	counted, err := d.Catalog.Count(ctx, t, dsl.Object{"timeout": countingTimeout})
	if err != nil && ctx.Err() == nil && !cluster.IsDenied(err) {
		slowToCount.Remember(d.Catalog, key, true)
	}
	return counted, err
}

// Count stands for the documents that a search finds, whose body it completes. A table must have settings and sequence numbers.
func (c *Catalog) Count(ctx context.Context, t *schema.Table, search dsl.Object) (Key, error) {
	replies, err := c.SearchShards(ctx, t, func(ShardGroup) dsl.Object {
		body := dsl.Object{"size": 0, "aggs": ByIndex(t, dsl.Object{"numbers": Numbers, "last": Ends()["last"]})}
		maps.Copy(body, search)
		return body
	})
	var seen []string
	for shard, bucket := range Buckets(replies) {
		_, last := EndsOf(t, shard, bucket)
		seen = append(seen, fmt.Sprint(shard, bucket.Get("numbers").Raw, last.Term))
	}
	slices.Sort(seen)
	return KeyOf(seen...), err
}
