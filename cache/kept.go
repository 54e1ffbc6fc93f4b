package cache

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"pplproxy/cache/columns"
	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
)

// keptColumns names the reading of a scan from columns that the proxy keeps.
var keptColumns = pushdown.NewFeature("keptColumns", pushdown.Rewrite)

// keeping puts kept columns in place of the scans of one query.
type keeping struct {
	*Cache
	lease *columns.Lease
	// onlyExplains forbids reading documents into columns, and recording the query.
	onlyExplains bool

	mu    sync.Mutex
	scans []*keptScan
}

// KeptColumns is an engine.Middleware. It runs a query's costly scans from kept columns, and fills those when that pays.
func (c *Cache) KeptColumns(ctx context.Context, q *engine.Query, next engine.Answerer) (*engine.Result, error) {
	if whyNoColumns(q) != "" {
		return next(ctx, q)
	}
	k := &keeping{Cache: c, lease: c.columns.Lease()}
	defer k.lease.Close()
	answer, err := next(ctx, q.With(func(q *engine.Query) { q.Kept = k.substitute }))
	status := k.finish()
	if err != nil && ctx.Err() == nil && k.usedColumns() && !isClusters(err) {
		// The data nodes leave out rows that a step may fail on, or that need too much memory.
		return nil, &read.Unusable{Features: []pushdown.Feature{keptColumns}, Why: "the query failed on kept columns", Cause: err}
	}
	return withStatus(answer, func(s *engine.CacheStatus) {
		s.Source = status.Source
		s.IsCostly = status.IsCostly
	}), err
}

func isClusters(err error) bool {
	_, isRefusal := errors.AsType[*cluster.Error](err)
	_, isUnusable := errors.AsType[*read.Unusable](err)
	return isRefusal || isUnusable || errors.Is(err, cluster.ErrUnreachable)
}

// ExplainSource says where a query's scans would get their rows now, and why. It also returns the
// plan over kept columns, if it would use any. That cannot be run.
func (c *Cache) ExplainSource(ctx context.Context, q *engine.Query, pushed *pushdown.Plan) (string, plan.Node) {
	if why := whyNoColumns(q); why != "" {
		return "the cluster: " + why, nil
	}
	k := &keeping{Cache: c, lease: c.columns.Lease(), onlyExplains: true}
	defer k.lease.Close()
	root := k.substitute(ctx, q, q.Root, pushed)
	var choices []string
	for _, s := range k.scans {
		choices = append(choices, s.choice().String())
	}
	return strings.Join(slices.Compact(choices), ". "), root
}

// whyNoColumns is empty if a request allows kept columns.
func whyNoColumns(q *engine.Query) string {
	if !q.Allows(keptColumns) || (q.Force != "" && q.Force != keptColumns) || q.Cache.NoCache || q.Profile {
		return "the request rules out kept columns"
	}
	if _, reason, isBypassed := strings.Cut(bypass(q, sourcesOf(q)), "detail="); isBypassed {
		return "nothing is kept (" + reason + ")"
	}
	return ""
}

// substitute is the query's Kept.
func (k *keeping) substitute(ctx context.Context, q *engine.Query, root plan.Node, pushed *pushdown.Plan) plan.Node {
	efforts := read.Efforts(pushed.Root)
	if len(efforts) == 0 && q.Force != keptColumns && !k.onlyExplains {
		return nil
	}
	isChanged := false
	var visit func(n plan.Node, mayEndEarly bool) plan.Node
	inSubquery := func(n plan.Node) plan.Node {
		if len(plan.FreeColumns(n)) > 0 { // it runs for each outer row, with filters that only the index makes cheap
			return n
		}
		return visit(n, true)
	}
	visit = func(n plan.Node, mayEndEarly bool) plan.Node {
		if _, isDiff := n.(*plan.Diff); isDiff { // it opens plans of its own
			return n
		}
		if plan.ScanBelow(n) == nil {
			return plan.MapInputs(plan.MapSubqueries(n, inSubquery), func(input plan.Node) plan.Node {
				return visit(input, endsEarly(n, mayEndEarly))
			})
		}
		var steps func(step plan.Node) plan.Node
		steps = func(step plan.Node) plan.Node {
			mayEndEarly = endsEarly(step, mayEndEarly)
			return plan.MapInputs(plan.MapSubqueries(step, inSubquery), steps)
		}
		n = steps(n)
		s := k.newScan(q, n, efforts, mayEndEarly)
		if over := s.overColumns(ctx); over != nil {
			isChanged = true
			return over
		}
		return n
	}
	if root = visit(root, false); !isChanged {
		return nil
	}
	return root
}

// endsEarly reports whether a step may need only the first rows of its input, given whether that holds for its own.
func endsEarly(step plan.Node, ownRows bool) bool {
	const fewRows = 1000
	switch step := step.(type) {
	case *plan.Limit:
		return ownRows || step.Offset+step.Count <= fewRows
	case *plan.Scan, *plan.Filter, *plan.Extend, *plan.Project, *plan.Dedup, *plan.Expand, *plan.Running, *plan.Union:
		return ownRows
	}
	return false
}

func (k *keeping) usedColumns() bool {
	return slices.ContainsFunc(k.scans, func(s *keptScan) bool { return s.choice().source == fromColumns })
}

// finish records the work that the query gave the data nodes, and returns the choices for its costly scans.
func (k *keeping) finish() (status engine.CacheStatus) {
	const mostShown = 3 // they go in a header
	var shown []string
	for _, s := range k.scans {
		choice := s.choice()
		s.record()
		if !s.isCostly() {
			continue
		}
		status.IsCostly = true
		if len(shown) < mostShown && !slices.Contains(shown, choice.String()) {
			shown = append(shown, choice.String())
		}
	}
	status.Source = strings.Join(shown, ". ")
	return status
}
