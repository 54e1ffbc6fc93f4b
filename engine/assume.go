package engine

import (
	"cmp"
	"context"
	"errors"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"slices"
	"strings"
)

var errOutdated = errors.New("the query was planned on what is no longer so")

// checked calls run on the query as planned from memory, while the cluster is asked whether
// that still holds. If it does not, the query is planned and run again.
func checked[V any](ctx context.Context, q *Query, run func(context.Context) (V, error)) (V, error) {
	for attempt := 0; ; attempt++ {
		narrowings := q.narrow(ctx, attempt == 0)
		running, cancel := context.WithCancelCause(ctx)
		check := catalog.Beside(func() (holds bool, err error) {
			if holds, err = q.holds(ctx, narrowings); !holds {
				cancel(errOutdated)
			}
			return holds, err
		})
		result, err := run(running)
		holds, failure := check()
		cancel(nil)
		// An index may be deleted at any moment, and a role may cover a pattern but not a name in it.
		lost := attempt < 2 && (cluster.Classify(err).Has(cluster.LostIndex) || (len(narrowings) > 0 && cluster.IsDenied(err)))
		if holds && !lost {
			return result, err
		}
		if ctx.Err() != nil {
			return *new(V), cmp.Or(failure, context.Cause(ctx))
		}
		// Mappings that change with every write must not keep a query from ending.
		unnamed := attempt > 1 || failure != nil || cluster.IsDenied(err)
		fresh, err := q.engine.prepare(ctx, q.Request, attempt == 0 && !lost)
		if err != nil {
			return *new(V), err
		}
		*q = *fresh
		if unnamed {
			q.off = q.off.With(pruneIndices)
		}
	}
}

// settle is checked for work that cannot be taken back: it checks first.
func (q *Query) settle(ctx context.Context) error {
	_, err := checked(ctx, q, func(context.Context) (struct{}, error) { return struct{}{}, nil })
	return err
}

func (q *Query) holds(ctx context.Context, narrowings []*catalog.Narrowing) (bool, error) {
	var checks []func() (bool, error)
	for _, n := range narrowings {
		checks = append(checks, catalog.Beside(func() (bool, error) { return n.Check(ctx, q.engine.Catalog) }))
	}
	all, failure := q.assumed.Check(ctx, q.engine.Catalog, q.useOf)
	for _, check := range checks {
		holds, err := check()
		all, failure = all && holds, cmp.Or(failure, err)
	}
	return all, failure
}

// useOf says which fields and indices of a table the query depends on.
func (q *Query) useOf(table *schema.Table) catalog.Use {
	use, read, whole := catalog.Use{Fields: []string{}}, false, false
	plan.Walk(q.Plan.Root, nil, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && scan.Table.Cluster == table.Cluster && scan.Table.Written == table.Written {
			read, whole = true, whole || len(scan.Table.Indices) == len(table.Indices)
			use.Indices = append(use.Indices, scan.Table.Indices...)
			for _, f := range scan.Fields {
				use.Fields = append(use.Fields, cmp.Or(f.Path, "_id"))
			}
		}
	})
	for _, need := range q.Plan.Needs {
		use.Fields = append(use.Fields, need.Fields...)
	}
	use.Fields, use.Indices = distinct(use.Fields), distinct(use.Indices)
	if whole || !catalog.Fits(use.Indices) {
		use.Indices = nil
	}
	if !read || len(q.Plan.UnmappedNames) > 0 || slices.Contains(use.Fields, "*") {
		use.Fields = nil
	}
	return use
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// tables resolves a source. One with more names than fit a URL is read in several parts.
func (e *Engine) tables(ctx context.Context, patterns []string) (all []*schema.Table, err error) {
	if catalog.Fits(patterns) {
		return e.Tables(ctx, patterns)
	}
	excluded, names := plan.Partition(patterns, func(name string) bool { return strings.HasPrefix(name, "-") })
	seen := map[[2]string]bool{}
	for names = distinct(names); len(names) > 0; {
		n := 1
		for n < len(names) && catalog.Fits(slices.Concat(names[:n+1], excluded)) {
			n++
		}
		part, err := e.Tables(ctx, slices.Concat(names[:n], excluded))
		if err != nil && !diag.HasCode(err, diag.IndexNotFound) {
			return nil, err
		}
		for _, table := range part {
			for _, index := range table.Indices {
				if seen[[2]string{table.Cluster, index}] {
					return nil, diag.New(diag.LimitExceeded, "a list of sources this long must not name [%s] twice", index).Hint("use a pattern or an alias")
				}
				seen[[2]string{table.Cluster, index}] = true
			}
		}
		all, names = append(all, part...), names[n:]
	}
	if len(all) == 0 {
		return nil, diag.New(diag.IndexNotFound, "no such index [%s]", strings.Join(patterns, ","))
	}
	return all, nil
}
