package migrate

import (
	"slices"

	"pplproxy/cluster"
	"pplproxy/migrate/move/route"
)

// inForce are the routes that were put together from these three.
type inForce struct {
	given   *routes
	view    *route.View
	aliases *aliases
	routes  routes
}

// current returns the routes for a request that starts now.
func (r *Router) current() routes { return r.routesAt(r.Moves.Current()) }

// routesAt puts the routes of moves before those of the file, and gives aliases those of their indices.
func (r *Router) routesAt(view *route.View) routes {
	now := inForce{given: r.routes.Load(), view: view, aliases: r.aliases.Load()}
	if last := r.inForce.Load(); last != nil && last.given == now.given && last.view == view && last.aliases == now.aliases {
		return last.routes
	}
	for _, record := range view.Moves {
		if record.IsAway() {
			for _, name := range slices.Concat(record.Patterns(), record.Aliases) {
				now.routes = append(now.routes, &Route{Index: name, Cluster: record.To, Move: record.Name})
			}
		}
	}
	now.routes = now.aliases.addTo(append(now.routes, *now.given...))
	r.inForce.Store(&now)
	return now.routes
}

// Home names the cluster for requests that name no index. It is the upstream, unless that is off and indices have moved from it.
func (r *Router) Home() string {
	if r.Moves.IsLost(Upstream) {
		view, _ := r.Moves.Known()
		for _, record := range view.Moves {
			if record.IsAway() && !r.Moves.IsLost(record.To) {
				return record.To
			}
		}
	}
	return Upstream
}

// serving names the home cluster, and then each other to which a route leads.
func (r *Router) serving(inForce routes) []string {
	names := []string{r.Home()}
	for _, each := range inForce {
		if each.isOfAlias || inForce.of(each.Index) != each { // a later move may have taken its place
			continue
		}
		for _, name := range append([]string{each.Cluster}, each.Both...) {
			if name != Upstream && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Serving returns the clusters that requests depend on now.
func (r *Router) Serving() (clusters []*cluster.Cluster) {
	for _, name := range r.serving(r.current()) {
		clusters = append(clusters, r.cluster(name))
	}
	return clusters
}
