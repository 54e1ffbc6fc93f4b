package migrate

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/migrate/move/route"
)

// aliases holds, by cluster and alias, the indices that it stands for.
type aliases map[string]map[string][]string

// addTo gives each alias the route of its indices, unless the file gives it one.
func (a aliases) addTo(given routes) routes {
	names := map[string]bool{}
	for _, listed := range a {
		for alias := range listed {
			names[alias] = true
		}
	}
	var found routes
	for _, alias := range slices.Sorted(maps.Keys(names)) {
		if !given.of(alias).isFromFile() {
			found = append(found, a.routesOf(alias, given)...)
		}
	}
	return append(found, given...)
}

// routesOf refuses an alias that no cluster can answer for: it would leave out indices, read stale
// copies, or be taken for a new index. Such an alias has a route to each cluster that it involves.
func (a aliases) routesOf(alias string, given routes) (found routes) {
	own := given.of(alias)
	// live has a route of an index on each cluster that serves one, and stale one of an index that the cluster does not serve.
	live, stale := map[string]*Route{}, map[string]*Route{}
	for on, listed := range a {
		for _, index := range listed[alias] {
			if to := given.of(index); to.Cluster == on {
				live[on] = to
			} else {
				stale[on] = to
			}
		}
	}
	refuse := func(err error, clusters ...string) routes {
		for _, on := range clusters {
			found = append(found, &Route{Index: alias, Cluster: on, isOfAlias: true, refusal: err})
		}
		return found
	}
	divided := func(clusters ...string) routes {
		err := diag.New(diag.Conflict, "the alias [%s] stands for indices of the clusters %s", alias, strings.Join(clusters, " and "))
		return refuse(err.Hint("name the indices, or a pattern that matches them"), clusters...)
	}
	serving := slices.Sorted(maps.Keys(live))
	switch left := stale[Upstream]; {
	case len(serving) > 1:
		return divided(serving...)
	case len(serving) == 1 && stale[serving[0]] != nil:
		return divided(serving[0], stale[serving[0]].Cluster)
	case len(serving) == 1 && serving[0] != own.Cluster:
		derived := *live[serving[0]]
		derived.Index, derived.isOfAlias = alias, true
		return routes{&derived}
	case len(serving) == 0 && left != nil && own == toUpstream:
		return refuse(diag.New(diag.Conflict, "the indices of the alias [%s] are routed to %s, which has no such alias; add it there",
			alias, left.Cluster), left.Cluster)
	}
	return nil
}

// WatchAliases reads those of each cluster every second, until ctx ends.
func (r *Router) WatchAliases(ctx context.Context) {
	r.withEachCluster(func(name string) {
		for cluster.Sleep(ctx, time.Second) {
			r.readAliases(ctx, name, time.Now())
		}
	})
}

// ReadAliases reads those of each cluster that has not been asked since a time.
func (r *Router) ReadAliases(ctx context.Context, since time.Time) {
	r.withEachCluster(func(name string) { r.readAliases(ctx, name, since) })
}

func (r *Router) withEachCluster(do func(name string)) {
	var all sync.WaitGroup
	for _, name := range r.names() {
		all.Go(func() { do(name) })
	}
	all.Wait()
}

// readAliases does nothing while there are no routes and no moves. It keeps what it knew of a
// cluster that does not answer, or does not let the proxy ask.
func (r *Router) readAliases(ctx context.Context, on string, since time.Time) {
	if view := r.Moves.Current(); (len(r.routesAt(view)) == 1 && !view.Active()) || !r.Moves.Answers(on) {
		return
	}
	ctx, cancel := context.WithTimeout(route.AsService(ctx), statusTimeout)
	defer cancel()
	var lastAsked time.Time
	select {
	case lastAsked = <-r.aliasTurns[on]:
		defer func() { r.aliasTurns[on] <- lastAsked }()
	case <-ctx.Done():
		return
	}
	if lastAsked.After(since) {
		return
	}
	params := url.Values{"format": {"json"}, "h": {"alias,index"}, "s": {"index"}}
	if !r.cluster(on).IsElasticsearch() { // which is dropping the parameter
		params.Set("local", "true")
	}
	asked := time.Now()
	reply, err := r.cluster(on).Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/_cat/aliases", Query: params})
	if err != nil {
		return
	}
	lastAsked = asked
	listed := map[string][]string{}
	for _, row := range gjson.Parse(reply).ForEach {
		if alias := row.Get("alias").Str; !strings.HasPrefix(alias, route.GatePrefix) {
			listed[alias] = append(listed[alias], row.Get("index").Str)
		}
	}
	r.storingAliases.Lock()
	defer r.storingAliases.Unlock()
	if all := maps.Clone(*r.aliases.Load()); !reflect.DeepEqual(all[on], listed) {
		all[on] = listed
		r.aliases.Store(&all)
	}
}

// lookForAlias keeps a write from creating an index on the upstream under the name of an alias that a moved index
// has just been given, through another proxy. Only a name that the upstream lacks has to wait for other clusters.
func (x *exchange) lookForAlias(name string) {
	var movedTo []string
	for _, each := range x.routes {
		if each.Move != "" && each.Cluster != Upstream && !slices.Contains(movedTo, each.Cluster) {
			movedTo = append(movedTo, each.Cluster)
		}
	}
	if len(movedTo) == 0 || x.routes.of(name) != toUpstream || x.hasPrefix(name) || x.existing.Contains(name) {
		return
	}
	_, err := x.cluster(Upstream).Do(route.AsService(x.r.Context()), cluster.Request{Method: http.MethodHead, Path: cluster.Path(name)})
	if err == nil || cluster.IsDenied(err) {
		x.existing.Add(name, true)
	}
	if !cluster.HasStatus(err, http.StatusNotFound) && !cluster.IsDenied(err) {
		return
	}
	for _, on := range movedTo {
		x.readAliases(x.r.Context(), on, time.Now())
	}
	x.routeBy(x.view)
}

// withIndices returns an expression that also has the indices of its aliases.
func (a aliases) withIndices(expression string) string {
	terms := strings.Split(expression, ",")
	for _, term := range slices.Clone(terms) {
		for _, listed := range a {
			terms = append(terms, listed[term]...)
		}
	}
	return strings.Join(terms, ",")
}
