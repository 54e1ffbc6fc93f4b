package migrate

import (
	"cmp"
	"context"

	"pplproxy/engine"
	"pplproxy/migrate/named"
	"pplproxy/plan"
)

// CheckFilter is an engine.Rewriter. It refuses a filter that would have a cluster look into an index that it does not serve.
func (r *Router) CheckFilter(ctx context.Context, q *engine.Query, root plan.Node) (_ plan.Node, err error) {
	found, pinned := named.InSearch([]byte(q.Filter)), r.readingOf(ctx)
	if len(found.Read)+len(found.Mentioned) == 0 || pinned.onShadow {
		return root, nil
	}
	x := &exchange{resolver: resolver{Router: r, routes: pinned.routes}, view: r.Moves.Current()}
	plan.Walk(q.Plan.Root, nil, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && err == nil {
			err = x.checkServed(cmp.Or(scan.Table.Cluster, Upstream), found)
		}
	})
	return root, err
}
