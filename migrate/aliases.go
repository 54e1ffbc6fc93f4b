package migrate

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
)

// aliases holds, by cluster and alias, the indices that it stands for.
type aliases map[string]map[string][]string

// addTo gives each alias that has no route that of its indices. One that is only on the cluster
// they have left is refused, since the other would take it for a new index.
func (a aliases) addTo(given routes) routes {
	found := map[string]*Route{}
	for _, on := range slices.Sorted(maps.Keys(a)) {
		for alias, indices := range a[on] {
			route := *given.candidates(indices[0])[0]
			isDivided := slices.ContainsFunc(indices, func(index string) bool { return given.candidates(index)[0].Cluster != route.Cluster })
			if given.candidates(alias)[0] != toUpstream || isDivided || (found[alias] != nil && (found[alias].Cluster == Upstream || !found[alias].isMissing) && on != Upstream) {
				continue
			}
			// What the upstream has comes first: there the alias may stand for other indices.
			route.Index, route.isMissing = alias, a[route.Cluster][alias] == nil
			if route.Cluster == on || (on == Upstream && a[route.Cluster] != nil) {
				found[alias] = &route
			}
		}
	}
	all := slices.Clone(given[:len(given)-1])
	for _, alias := range slices.Sorted(maps.Keys(found)) {
		if found[alias].Cluster != Upstream {
			all = append(all, found[alias])
		}
	}
	return append(all, toUpstream)
}

// WatchAliases reads them every second while there are routes, until ctx ends.
func (r *Router) WatchAliases(ctx context.Context) {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ticks:
			r.ReadAliases(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// ReadAliases keeps what it knew of a cluster that does not answer, or does not let the proxy ask.
func (r *Router) ReadAliases(ctx context.Context) {
	if len(r.current()) == 1 {
		return
	}
	ctx, cancel := context.WithTimeout(cluster.WithCaller(ctx, cluster.Service()), statusTimeout)
	defer cancel()
	r.readingAliases.Lock()
	defer r.readingAliases.Unlock()
	last, all := *r.aliases.Load(), aliases{}
	maps.Copy(all, last)
	for _, name := range r.names() {
		if !r.Moves.Answers(name) {
			continue
		}
		reply, err := r.Engine.Clusters[engineName(name)].Do(ctx, cluster.Request{
			Method: http.MethodGet, Path: "/_cat/aliases", Query: url.Values{"format": {"json"}, "h": {"alias,index"}, "s": {"index"}},
		})
		if err != nil {
			continue
		}
		all[name] = map[string][]string{}
		for _, row := range gjson.Parse(reply).ForEach {
			alias := row.Get("alias").Str
			all[name][alias] = append(all[name][alias], row.Get("index").Str)
		}
	}
	if !reflect.DeepEqual(all, last) {
		r.aliases.Store(&all)
	}
}
