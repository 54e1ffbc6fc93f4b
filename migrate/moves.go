package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/migrate/move"
	"pplproxy/migrate/move/mirror"
	"pplproxy/migrate/move/route"
)

// StartMove fills in and checks what a user asks for, against the routes.
func (r *Router) StartMove(ctx context.Context, name string, spec route.Spec) (move.Status, error) {
	spec, obstacles, err := r.completeMove(ctx, name, spec)
	if err := cmp.Or(err, obstacles.Err()); err != nil {
		return move.Status{}, err
	}
	return r.Moves.Start(ctx, name, spec)
}

// PlanMove says what StartMove would meet. It looks for rejected documents for up to patience.
func (r *Router) PlanMove(ctx context.Context, name string, spec route.Spec, patience time.Duration) (*mirror.Plan, error) {
	spec, obstacles, err := r.completeMove(ctx, name, spec)
	if err != nil {
		return nil, err
	}
	return r.Moves.Plan(ctx, name, spec, patience, obstacles)
}

func (r *Router) completeMove(ctx context.Context, name string, spec route.Spec) (_ route.Spec, obstacles mirror.Obstacles, err error) {
	spec.From = cmp.Or(spec.From, Upstream)
	spec.Index = strings.ReplaceAll(spec.Index, " ", "")
	for _, side := range []string{spec.From, spec.To} {
		if !r.knows(side) {
			return spec, nil, diag.New(diag.Semantic,
				"from and to must each name one of the clusters %s, not %q", strings.Join(r.names(), ", "), side)
		}
	}
	for _, pattern := range spec.Patterns() {
		if !indexPattern.MatchString(pattern) {
			return spec, nil, diag.New(diag.Semantic, "index must be lower-case names or patterns with *, not %q", pattern)
		}
	}
	view := r.Moves.Latest()
	if running, isRepeated := view.Find(func(other route.Record) bool { return other.Name == name }); isRepeated {
		if strings.HasPrefix(running.Index, spec.Index+",") && slices.Contains(running.Aliases, spec.Index) {
			spec.Index = running.Index // which has the indices of the alias too
		}
		return spec, nil, nil
	}
	if spec, err = mirror.WithMembers(ctx, r.cluster(spec.From), spec); err != nil {
		return spec, nil, err
	}
	for _, pattern := range spec.Patterns() {
		candidates := r.routesAt(view).candidates(pattern)
		if at := slices.IndexFunc(candidates, func(each *Route) bool { return each.Cluster != spec.From || len(each.Both) > 0 }); at >= 0 {
			obstacles.Add(fmt.Sprintf("[%s] is not served by %s alone: the route of [%s] leads to %s",
				pattern, spec.From, candidates[at].Index, candidates[at].Cluster), "name that cluster as from, or change the route")
		}
	}
	return spec, obstacles, nil
}
