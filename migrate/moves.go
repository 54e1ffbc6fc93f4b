package migrate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/migrate/move"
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

// routesAt puts the routes of moves first, then those of the file, then those that aliases have through their indices.
func (r *Router) routesAt(view *route.View) routes {
	now := inForce{given: r.routes.Load(), view: view, aliases: r.aliases.Load()}
	if last := r.inForce.Load(); last != nil && last.given == now.given && last.view == view && last.aliases == now.aliases {
		return last.routes
	}
	for _, record := range view.Moves {
		if record.Serving() == record.To {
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
		for _, record := range r.Moves.Current().Moves {
			if record.Serving() == record.To && !r.Moves.IsLost(record.To) {
				return record.To
			}
		}
	}
	return Upstream
}

// StartMove fills in and checks what a user asks for, against the routes.
func (r *Router) StartMove(ctx context.Context, name string, spec route.Spec) (move.Status, error) {
	spec.From, spec.Index = cmp.Or(spec.From, Upstream), strings.ReplaceAll(spec.Index, " ", "")
	for _, side := range []string{spec.From, spec.To} {
		if !r.knows(side) {
			return move.Status{}, diag.New(diag.Semantic, "from and to must each name one of the clusters %s, not %q", strings.Join(r.names(), ", "), side)
		}
	}
	view := r.Moves.Latest()
	isRepeated := slices.ContainsFunc(view.Moves, func(other route.Record) bool { return !other.Ended && other.Name == name })
	for _, pattern := range spec.Patterns() {
		if !indexPattern.MatchString(pattern) {
			return move.Status{}, diag.New(diag.Semantic, "index must be lower-case names or patterns with *, not %q", pattern)
		}
		for _, route := range r.routesAt(view).candidates(pattern) {
			if (route.Cluster != spec.From || len(route.Both) > 0) && !isRepeated {
				return move.Status{}, diag.New(diag.Conflict, "[%s] is not served by %s alone: the route of [%s] leads to %s", pattern, spec.From, route.Index, route.Cluster)
			}
		}
	}
	return r.Moves.Start(ctx, name, spec)
}
