package cache

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
)

// Unprovable is why the validity of a result cannot be shown.
type Unprovable string

func (u Unprovable) Error() string { return string(u) }

// Prober reads the state of a source's indices, as the caller.
type Prober struct {
	Cluster *cluster.Cluster
	Notes   *Store
	// Caller is the digest of the caller's identity.
	Caller Key
}

// State is one source at one moment.
type State struct {
	indices map[string]*indexState
	// Counted is set if the documents were counted, on the primaries. The query must
	// read those, and since counts can return to earlier values, be probed again.
	Counted  bool
	lifetime time.Duration
}

// indexState collects evidence. Its order does not count.
type indexState struct {
	shards       int
	wholeShards  int // those that the caller reads unfiltered
	access, data []string
}

// Token covers the whole source.
func (s *State) Token() Token {
	var access, data []Key
	for _, name := range slices.Sorted(maps.Keys(s.indices)) {
		token, _ := s.TokenOf(name)
		access, data = append(access, Key(name), token.Access), append(data, token.Data)
	}
	return Token{Access: KeyOf(access...), Data: KeyOf(data...), Lifetime: s.lifetime}
}

// TokenOf covers one index. whole says that reading it by its own name gives what
// the source gives: no alias filters it or picks its shards.
func (s *State) TokenOf(name string) (token Token, whole bool) {
	index := s.indices[name]
	if index == nil {
		return Token{}, false
	}
	return Token{Access: KeyOf(index.access...), Data: KeyOf(index.data...), Lifetime: s.lifetime}, index.wholeShards == index.shards
}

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
	// copiesSegments is set under segment replication, whose replicas change without counting a refresh.
	copiesSegments bool
}

// Probe reads the state. ctx must pin the shard copies that the query will read.
func (p Prober) Probe(ctx context.Context, source Source) (*State, error) {
	if strings.Contains(source.Table.Pattern, ":") {
		return nil, Unprovable("remote-source")
	}
	if slices.Contains(source.Paths, "_score") || slices.Contains(source.Paths, "_maxscore") {
		return nil, Unprovable("scores") // they move with merges
	}
	r := &probe{Prober: p, Source: source, State: &State{indices: map[string]*indexState{}}}
	var settings, shards, stats, user string
	var reads errgroup.Group
	reads.Go(func() (err error) {
		defer diag.Recover(&err)
		settings, err = r.get(ctx, url.Values{"flat_settings": {"true"}}, "_settings")
		return err
	})
	reads.Go(func() (err error) {
		defer diag.Recover(&err)
		user, err = r.user(ctx)
		return err
	})
	reads.Go(func() (err error) {
		defer diag.Recover(&err)
		// The search comes first, since it makes an idle shard refresh.
		if shards, err = r.touchShards(ctx); err == nil {
			stats, err = r.stats(ctx)
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	err := errors.Join(r.addSettings(settings), r.addShards(shards))
	if err == nil && stats != "" && !r.copiesSegments {
		err = r.addStats(stats)
	} else if err == nil {
		err = r.countDocuments(ctx)
	}
	if err == nil && user != "" {
		err = r.addFieldRules(ctx, user)
	}
	for _, index := range r.indices {
		slices.Sort(index.access)
		slices.Sort(index.data)
	}
	return r.State, err
}

func (r *probe) get(ctx context.Context, query url.Values, api ...string) (string, error) {
	return r.Cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(append([]string{r.Table.Pattern}, api...)...), Query: query})
}

const errChanged = Unprovable("indices-changing")

// addSettings covers each index's uuid and analysers, and its mapping as the caller sees it.
func (r *probe) addSettings(reply string) error {
	for name, body := range gjson.Parse(reply).ForEach {
		if digest, ok := r.Table.Digests[name.Str]; ok {
			shards := int(body.Get(`settings.index\.number_of_shards`).Int())
			r.copiesSegments = r.copiesSegments || strings.EqualFold(body.Get(`settings.index\.replication\.type`).Str, "SEGMENT")
			r.indices[name.Str] = &indexState{shards: shards, access: []string{digest}, data: []string{body.Raw}}
		}
	}
	if len(r.indices) != len(r.Table.Indices) {
		return errChanged
	}
	return nil
}

// touchShards searches every shard for one document. A caller who has lost the
// right to search is refused here. The profile shows what alias filters have added
// to the query, and a cluster refuses to profile under document-level rules.
func (r *probe) touchShards(ctx context.Context) (string, error) {
	return r.Cluster.Search(ctx, cluster.Search{
		Indices: r.Table.Pattern,
		Query: url.Values{
			"filter_path":           {"timed_out,_shards.failed,profile.shards.id,profile.shards.searches.query.description"},
			"pre_filter_shard_size": {"1000000"}, "request_cache": {"false"},
		},
		Body: dsl.Object{"size": 0, "terminate_after": 1, "track_total_hits": false, "profile": true},
	})
}

var (
	shardID = regexp.MustCompile(`^\[[^\]]*\]\[(.*)\]\[(\d+)\]$`)
	// everything is how Lucene prints a query for all top-level documents.
	everything = regexp.MustCompile(`^(ConstantScore|(DocValues)?FieldExistsQuery \[field=_primary_term\]|\*:\*|[()+# ])+$`)
)

func (r *probe) addShards(reply string) error {
	shards := gjson.Get(reply, "profile.shards").Array()
	for _, shard := range shards {
		id := shardID.FindStringSubmatch(shard.Get("id").Str)
		if id == nil || r.indices[id[1]] == nil {
			return errChanged
		}
		index, queries := r.indices[id[1]], shard.Get("searches.0.query.#.description")
		index.access = append(index.access, id[2]+queries.Raw)
		if everything.MatchString(queries.Get("0").Str) && len(queries.Array()) == 1 {
			index.wholeShards++
		}
	}
	if len(shards) == 0 {
		return Unprovable("no-profile")
	}
	return nil
}

// stats returns "" for a caller who may not read them.
func (r *probe) stats(ctx context.Context) (string, error) {
	refused := KeyOf("no stats", string(r.Caller), r.Table.String())
	if r.Notes.Noted(refused) {
		return "", nil
	}
	const copies = "indices.*.shards.*."
	reply, err := r.get(ctx, url.Values{"level": {"shards"}, "filter_path": {
		"_shards.failed," + copies + "routing.node," + copies + "refresh.external_total," + copies + "commit.id," + copies + "seq_no.max_seq_no",
	}}, "_stats", "refresh")
	if cluster.IsDenied(err) {
		r.Notes.Note(refused)
		return "", nil
	}
	return reply, err
}

// addStats covers every copy of every shard. The refresh count tells what is
// visible; it restarts only with another node or commit.
func (r *probe) addStats(reply string) error {
	covered := 0
	for name, stats := range gjson.Get(reply, "indices").ForEach {
		index, shards := r.indices[name.Str], 0
		if index == nil {
			return errChanged
		}
		for number, copies := range stats.Get("shards").ForEach {
			for _, shardCopy := range copies.ForEach {
				index.data = append(index.data, number.Str+shardCopy.Raw)
			}
			shards++
		}
		if shards == index.shards {
			covered++
		}
	}
	if covered != len(r.indices) || gjson.Get(reply, "_shards.failed").Int() > 0 {
		return Unprovable("shards-missing")
	}
	return nil
}

const (
	// countingTimeout bounds what a probe by search may add to a query on a large,
	// busy index. Unchanged shards answer from the node's request cache.
	countingTimeout     = "1s"
	concurrentCountings = 4
)

// countDocuments is the probe where stats are refused or tell too little. Within
// one shard, whatever replaces a document has a higher _seq_no, so the count and
// the sum of the numbers cannot both stay the same.
func (r *probe) countDocuments(ctx context.Context) error {
	slow := KeyOf("slow to count", string(r.Caller), r.Table.String())
	if r.Notes.Noted(slow) {
		return Unprovable("too-large-without-stats")
	}
	r.Counted, ctx = true, cluster.WithCopies(ctx, cluster.Primaries)
	most := 0
	for _, index := range r.indices {
		most = max(most, index.shards)
	}
	replies := make([]string, most)
	var searches errgroup.Group
	searches.SetLimit(concurrentCountings)
	for shard := range replies {
		searches.Go(func() (err error) {
			defer diag.Recover(&err)
			replies[shard], err = r.Cluster.Search(ctx, cluster.Search{
				Indices: r.Table.Pattern,
				Query:   url.Values{"preference": {"_shards:" + strconv.Itoa(shard)}, "request_cache": {"true"}},
				Body: dsl.Object{"size": 0, "timeout": countingTimeout, "aggs": dsl.Object{"indices": dsl.Object{
					"terms": dsl.Object{"field": "_index", "size": len(r.indices) + 1},
					"aggs":  dsl.Object{"numbers": dsl.Object{"stats": dsl.Object{"field": "_seq_no"}}},
				}}},
			})
			return err
		})
	}
	if err := searches.Wait(); err != nil {
		if ctx.Err() == nil && !cluster.HasStatus(err, http.StatusForbidden) {
			r.Notes.Note(slow)
		}
		return err
	}
	for shard, reply := range replies {
		for _, bucket := range gjson.Get(reply, "aggregations.indices.buckets").ForEach {
			index := r.indices[bucket.Get("key").Str]
			if index == nil {
				return errChanged
			}
			index.data = append(index.data, fmt.Sprint(shard, bucket.Raw))
		}
	}
	return nil
}
