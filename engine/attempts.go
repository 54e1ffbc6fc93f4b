package engine

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
)

// mostAssumed is how many plans of one query may rest on remembered mappings. The next reads them
// afresh, so that mappings which change with every write do not keep a query from ending.
const mostAssumed = 2

// attempts calls run while the plan's dependencies are checked, and again, with another query, if one does not hold or a
// feature had to be given up. Work that cannot be taken back must first wait for the query's Verified.
func attempts[V any](ctx context.Context, q *Query, run func(context.Context, *Query) (V, error)) (V, error) {
	for plans := 1; ; {
		running, cancel := context.WithCancelCause(ctx)
		check := catalog.Beside(func() (struct{}, error) {
			_, err := catalog.Check(ctx, q.dependencies)
			if err != nil {
				cancel(err)
			}
			return struct{}{}, err
		})
		verified := func() error {
			_, err := check()
			return err
		}
		result, err := run(running, q.With(func(q *Query) { q.Verified = verified }))
		failure := verified()
		cancel(nil)
		if failure == nil && err == nil {
			return result, nil
		}
		if ctx.Err() != nil {
			return *new(V), cmp.Or(failure, err) // which may tell more than the context does
		}
		next, replan := q.after(ctx, failure, err, plans)
		if next == nil {
			return *new(V), cmp.Or(failure, err)
		}
		q = next.With(func(q *Query) { q.dependencies = nil }) // they held, or are listed anew
		if replan {
			plans++
			if q, err = q.bound(ctx, plans <= mostAssumed && failure != nil); err != nil {
				return *new(V), err
			}
		}
	}
}

// after returns the query to try after a failed check or run, or nil, and whether it must be bound again.
func (q *Query) after(ctx context.Context, checkErr, runErr error, plans int) (next *Query, replan bool) {
	if checkErr != nil {
		if errors.Is(checkErr, catalog.ErrOutdated) {
			return q, true
		}
		return nil, false
	}
	if _, blamed := errors.AsType[*read.Unusable](runErr); blamed {
		if off, again := q.reads().FallBack(ctx, runErr, q.off); again {
			return q.With(func(q *Query) { q.off = off }), false
		}
	}
	// A role may cover a pattern, and not a name in it.
	if cluster.IsDenied(runErr) && q.hasTable(schema.Named) {
		return q.With(func(q *Query) { q.off = q.off.With(pruneIndices) }), true
	}
	// A cluster builds some requests even for the indices that they leave out, where a field may have another type.
	if cluster.HasStatus(runErr, http.StatusBadRequest) && q.hasTable(schema.Filtered) && q.Allows(pushdown.AllPushdown) {
		return q.With(func(q *Query) { q.off = q.off.With(pushdown.AllPushdown) }), false
	}
	// An index may be deleted at any moment.
	if cluster.Classify(runErr).Has(cluster.LostIndex) && plans <= mostAssumed {
		return q, true
	}
	return nil, false
}

func (q *Query) hasTable(extent schema.Extent) (has bool) {
	plan.Walk(q.Plan.Root, nil, func(n plan.Node) {
		scan, ok := n.(*plan.Scan)
		has = has || (ok && scan.Table.Extent == extent)
	})
	return has
}
