package engine

import (
	"cmp"
	"context"
	"time"

	"pplproxy/cluster"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
)

// Push plans root, which is the query's plan or a part of it.
func (q *Query) Push(ctx context.Context, root plan.Node) (*pushdown.Plan, error) {
	root = q.withDiffs(root)
	for _, rewrite := range q.engine.Rewriters {
		var err error
		if root, err = rewrite(ctx, q, root); err != nil {
			return nil, err
		}
	}
	return q.reads().Plan(ctx, root, q.pushOptions())
}

func (q *Query) reads() *read.Clusters {
	reads := *q.engine.reads
	reads.Catalog = q.Catalog
	return &reads
}

func (q *Query) pushOptions() pushdown.Options {
	budgets := map[string]int64{"budget": q.engine.SourceBudget, "full": 0, "off": -1}
	return pushdown.Options{
		Env: q.Env, PageSize: q.engine.PageSize, Without: q.off, Force: q.Force, SourceBudget: budgets[cmp.Or(q.SourceCheck, q.engine.SourceCheck)],
	}
}

// Open starts a logical plan as a part of this query. It is a plan.Runner.
func (q *Query) Open(ctx context.Context, root plan.Node) (plan.Rows, error) {
	started := time.Now()
	pushed, err := q.Push(ctx, root)
	if err == nil && q.Kept != nil {
		if over := q.Kept(ctx, q, root, pushed); over != nil {
			pushed, err = q.Push(ctx, over)
		}
	}
	if q.profiler != nil {
		q.profiler.planned(pushed, time.Since(started))
	}
	if err != nil {
		return nil, err
	}
	return q.execution.Open(ctx, q.progress.measured(pushed.Root, nil))
}

// Physical plans a part of this query that has been through the rewriters, for a
// reader to run. few says that its searches find so few documents that checking
// them here is faster than any script or prefilter.
func (q *Query) Physical(ctx context.Context, root plan.Node, few bool) (plan.Node, error) {
	options := q.pushOptions()
	if few {
		options.Without = q.off.With(pushdown.Script).With(pushdown.Prefilters...)
	}
	pushed, err := q.reads().Plan(ctx, root, options)
	if err != nil {
		return nil, err
	}
	return pushed.Root, nil
}

// SourceChecks are the values of Request.SourceCheck.
var SourceChecks = []string{"budget", "full", "off"}

// WithinBudget returns the context for all of a request's work. Who asks for scripts by name gets them.
func (e *Engine) WithinBudget(ctx context.Context, request Request) context.Context {
	if request.Force == pushdown.Script {
		return ctx
	}
	return cluster.WithCompilations(ctx, e.Compilations)
}
