package cache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Unprovable is why the validity of a result cannot be shown.
type Unprovable string

func (u Unprovable) Error() string { return string(u) }

// Prober reads the state of a source's indices, as the caller.
type Prober struct {
	Catalog *catalog.Catalog
	Notes   *Store
	// Caller is the digest of the caller's identity.
	Caller Key
}

// State is one source at one moment.
type State struct {
	indices map[string]*indexState
	// Counted is set if the documents were counted, for want of statistics. Counts can return to
	// earlier values, and speak only for the copies that they read. If those were AllCopies and
	// agree, a result needs another count after it. Otherwise it needs one in its own snapshot.
	Counted, AllCopies bool
	lifetime           time.Duration
}

// indexState collects evidence. Its order does not count.
type indexState struct {
	access, data []string
}

// Token covers the whole source.
func (s *State) Token() Token {
	var access, data []Key
	for _, name := range slices.Sorted(maps.Keys(s.indices)) {
		access, data = append(access, Key(name), s.accessTo(name)), append(data, KeyOf(s.indices[name].data...))
	}
	return Token{Access: KeyOf(access...), Data: KeyOf(data...), Lifetime: s.lifetime}
}

// accessTo covers what the caller may see of one index.
func (s *State) accessTo(index string) Key { return KeyOf(s.indices[index].access...) }

// Join returns a token that holds only while all of tokens do.
func Join(tokens ...Token) Token {
	var joined Token
	for _, t := range tokens {
		joined = Token{Access: KeyOf(joined.Access, t.Access), Data: KeyOf(joined.Data, t.Data), Lifetime: max(joined.Lifetime, t.Lifetime)}
	}
	return joined
}

// probe is one reading.
type probe struct {
	Prober
	Source
	*State
	cluster *cluster.Cluster
}

// Probe reads the state, with all requests at once. Without data it covers only what the
// caller may see. The table's mappings and settings are the catalog's to check.
func (p Prober) Probe(ctx context.Context, source Source, data bool) (*State, error) {
	t := source.Table
	switch {
	case cluster.IsRemote(t.Pattern):
		return nil, Unprovable("remote-source")
	case slices.Contains(source.Paths, "_score") || slices.Contains(source.Paths, "_maxscore"):
		return nil, Unprovable("scores") // they move with merges
	case t.MostShards() == 0:
		return nil, Unprovable("no-settings") // only they tell a recreated index from the old one
	case !t.HasSeqNos():
		return nil, Unprovable("no-sequence-numbers")
	}
	r := &probe{Prober: p, Source: source, State: &State{indices: map[string]*indexState{}}, cluster: p.Catalog.Clusters[t.Cluster]}
	for _, name := range t.Indices {
		r.indices[name] = &indexState{access: []string{t.Index(name).Layout.Digest, t.Index(name).Identity}}
	}
	// A caller who has lost the right to search is refused here.
	rules := catalog.Beside(func() (catalog.Access, error) { return p.Catalog.Access(ctx, t) })
	unmapped := slices.ContainsFunc(source.Paths, func(path string) bool {
		f := t.Field(path)
		return f == nil || (!f.Meta && t.MayHold(path+".*"))
	})
	if unmapped && !p.Catalog.IsUnsecured(ctx, t.Cluster) {
		return nil, Unprovable("unmapped-fields-under-security") // no mapping shows their rules
	}
	var documents evidence
	var failure error
	if data {
		documents, failure = r.documents(ctx)
	}
	access, err := rules()
	if err = cmp.Or(err, failure); err == nil && access.Masking {
		err = Unprovable("access-rules")
	} else if err == nil {
		err = r.addShards(access.Queries)
	}
	for name, index := range r.indices {
		index.data = documents[name]
		slices.Sort(index.access)
		slices.Sort(index.data)
	}
	return r.State, err
}

// evidence has some texts for each index.
type evidence map[string][]string

func (r *probe) documents(ctx context.Context) (evidence, error) {
	// Replicas that copy segments change without counting a refresh.
	if r.Table.Everywhere(func(index schema.Index) bool { return !index.CopiesSegments }) {
		if stats, err := r.stats(ctx); stats != "" || err != nil {
			return r.readStats(stats, err)
		}
	}
	counts, agree, err := r.countCopies(ctx, r.Table)
	r.Counted, r.AllCopies = true, agree
	return counts, err
}

// countCopies also reports whether it reached all copies, and they agree.
func (p Prober) countCopies(ctx context.Context, t *schema.Table) (_ evidence, agree bool, err error) {
	labels, complete := copiesOf(t)
	var counts []func() (evidence, error)
	for _, label := range labels {
		counts = append(counts, catalog.Beside(func() (evidence, error) { return p.count(cluster.WithCopies(ctx, label), t, nil) }))
	}
	first, err := counts[0]()
	last, failure := counts[len(counts)-1]()
	return first, complete && reflect.DeepEqual(first, last), cmp.Or(err, failure)
}

// copiesOf returns labels that choose a table's shard copies, and whether they reach them all.
func copiesOf(t *schema.Table) (labels []string, complete bool) {
	switch {
	case t.Everywhere(func(index schema.Index) bool { return index.Replicas == 0 }):
		return []string{""}, true
	case t.Everywhere(func(index schema.Index) bool { return index.Replicas <= 1 }):
		return []string{cluster.Primaries, cluster.Replicas}, true
	}
	return []string{""}, false
}

func (r *probe) get(ctx context.Context, query url.Values, api ...string) (string, error) {
	return r.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(append([]string{r.Table.Pattern}, api...)...), Query: query})
}

const errChanged = Unprovable("indices-changing")

func (r *probe) addShards(queries map[catalog.Shard]string) error {
	for shard, query := range queries {
		index := r.indices[shard.Index]
		if index == nil {
			return errChanged
		}
		index.access = append(index.access, fmt.Sprint(shard.Number, query))
	}
	if len(queries) == 0 {
		return Unprovable("no-profile")
	}
	return nil
}

// stats returns "" for a caller who may not read them.
func (r *probe) stats(ctx context.Context) (reply string, err error) {
	const copies = "indices.*.shards.*."
	_, err = r.Catalog.Optional(ctx, func() (err error) {
		reply, err = r.get(ctx, url.Values{"level": {"shards"}, "filter_path": {
			"_shards.failed," + copies + "routing.node," + copies + "refresh.external_total," + copies + "commit.id," + copies + "seq_no.max_seq_no",
		}}, "_stats", "refresh")
		return err
	}, "stats", r.Table.Cluster, r.Table.Written)
	return reply, err
}

// readStats covers every copy of every shard. The refresh count tells what is visible; it
// restarts only with another node or commit. The highest number tells of a write that an
// idle shard has not yet refreshed.
func (r *probe) readStats(reply string, err error) (evidence, error) {
	found, covered := evidence{}, 0
	for name, stats := range gjson.Get(reply, "indices").ForEach {
		shards := stats.Get("shards").Map()
		for number, copies := range shards {
			for _, shardCopy := range copies.ForEach {
				found[name.Str] = append(found[name.Str], number+shardCopy.Raw)
			}
		}
		if len(shards) == r.Table.Index(name.Str).Shards {
			covered++
		}
	}
	if err == nil && (covered != len(r.indices) || gjson.Get(reply, "_shards.failed").Int() > 0) {
		err = Unprovable("shards-missing")
	}
	return found, err
}

// countingTimeout bounds what a probe by search may add to a query on a large, busy
// index. Unchanged shards answer from the node's request cache.
const countingTimeout = "1s"

// count is the probe where stats are refused or tell too little. Within one shard,
// whatever replaces a document has a higher _seq_no, so the count and the sum of the
// numbers cannot both stay the same.
func (p Prober) count(ctx context.Context, t *schema.Table, in *cluster.Snapshot) (evidence, error) {
	slow := KeyOf("slow to count", string(p.Caller), t.String())
	if p.Notes.Noted(slow) {
		return nil, Unprovable("too-large-without-stats")
	}
	replies, err := p.Catalog.SearchShards(ctx, t, in, func(catalog.ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "timeout": countingTimeout, "aggs": catalog.ByIndex(t, dsl.Object{"numbers": catalog.Numbers})}
	})
	if err != nil && ctx.Err() == nil && !cluster.HasStatus(err, http.StatusForbidden) {
		p.Notes.Note(slow)
	}
	found := evidence{}
	for shard, bucket := range catalog.Buckets(replies) {
		found[shard.Index] = append(found[shard.Index], fmt.Sprint(shard.Number, bucket.Get("numbers").Raw))
	}
	return found, err
}

// Recount returns a counted state as a snapshot of its source has it, or without one as it is now.
func (p Prober) Recount(ctx context.Context, t *schema.Table, before *State, in *cluster.Snapshot) (_ *State, err error) {
	state := &State{indices: map[string]*indexState{}, Counted: true, lifetime: before.lifetime}
	var documents evidence
	if in != nil {
		documents, err = p.count(ctx, t, in)
	} else {
		documents, state.AllCopies, err = p.countCopies(ctx, t)
	}
	for name, index := range before.indices {
		state.indices[name] = &indexState{access: index.access, data: slices.Sorted(slices.Values(documents[name]))}
	}
	return state, err
}
