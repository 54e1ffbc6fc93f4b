package engine

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

const resolvedNames = "[indices.#.name,aliases.#.name,data_streams.#.name]|@flatten"

// TableNames lists, sorted, the caller's indices, aliases and data streams on a cluster.
func TableNames(ctx context.Context, on *cluster.Cluster) ([]string, error) {
	names := map[string]bool{}
	listing, err := on.Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/_resolve/index/*"})
	for _, name := range gjson.Get(listing, resolvedNames).Array() {
		names[name.Str] = true
	}
	if cluster.HasStatus(err, http.StatusForbidden) {
		// The plugin's stock role may read settings, but not resolve.
		listing, err = on.Do(ctx, cluster.Request{
			Method: http.MethodGet, Path: "/*/_settings/index.uuid", Query: url.Values{"expand_wildcards": {"open"}},
		})
		for name := range gjson.Parse(listing).Map() {
			names[name] = true
		}
	}
	if cluster.HasStatus(err, http.StatusForbidden) {
		err = addOwnIndices(ctx, on, names, err)
	}
	return slices.Sorted(maps.Keys(names)), err
}

// addOwnIndices serves a role that may not ask about all indices at once. Resolving a
// pattern is refused whole, so each index that the proxy itself can list is tried.
func addOwnIndices(ctx context.Context, on *cluster.Cluster, names map[string]bool, refusal error) error {
	const mostTried, concurrentTries = 1000, 8
	listing, err := on.Do(cluster.WithCaller(ctx, cluster.Service()), cluster.Request{Method: http.MethodGet, Path: "/_resolve/index/*"})
	all := gjson.Get(listing, resolvedNames).Array()
	if err != nil || len(all) > mostTried {
		return refusal
	}
	readable := make([]bool, len(all))
	var tries errgroup.Group
	tries.SetLimit(concurrentTries)
	for i, name := range all {
		tries.Go(func() error {
			_, err := on.Search(ctx, cluster.Search{Indices: name.Str, Body: dsl.Object{"size": 0, "query": dsl.MatchNone()}})
			readable[i] = err == nil
			return nil
		})
	}
	err = tries.Wait()
	for i, name := range all {
		if readable[i] {
			names[name.Str] = true
		}
	}
	return err
}
