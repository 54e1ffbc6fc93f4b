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
