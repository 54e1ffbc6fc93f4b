package engine

import (
	"context"

	"pplproxy/plan"
	"pplproxy/pushdown"
)

// Explanation says how a query would run now.
type Explanation struct {
	Logical  plan.Node `json:"-"`
	Physical plan.Node `json:"-"`
	// Required is what field resolution asks of each source.
	Required []plan.Need `json:"required"`
	// Pushed lists the rules that moved work to the cluster.
	Pushed []pushdown.Feature `json:"pushed"`
	// Reads are the requests that the cluster would get.
	Reads []plan.Reading `json:"reads"`
	// Coordinator lists the steps that run in the proxy, last first.
	Coordinator []string            `json:"coordinator"`
	NotPushed   []pushdown.Declined `json:"not_pushed"`
	// Cache says whether the answer would be checked, kept and sliced, and why.
	Cache string `json:"cache,omitempty"`
	// Source says whether the rows come from the index, the data nodes or kept columns, and why.
	Source string `json:"source,omitempty"`
}

// Explanation plans the query without running it.
func (q *Query) Explanation(ctx context.Context) (*Explanation, error) {
	return attempts(ctx, q, explanationOf)
}

func explanationOf(ctx context.Context, q *Query) (*Explanation, error) {
	pushed, err := q.Push(ctx, q.Root)
	var source string
	if err == nil && q.engine.ExplainSource != nil {
		var over plan.Node
		if source, over = q.engine.ExplainSource(ctx, q, pushed); over != nil {
			pushed, err = q.Push(ctx, over)
		}
	}
	if err != nil {
		return nil, err
	}
	e := &Explanation{
		Source:  source,
		Logical: q.Plan.Root, Physical: pushed.Root, Required: append([]plan.Need{}, q.Plan.Needs...), Reads: []plan.Reading{}, Coordinator: []string{},
		Pushed: append([]pushdown.Feature{}, pushed.Fired...), NotPushed: append([]pushdown.Declined{}, pushed.Declined...),
	}
	if q.engine.ExplainCache != nil {
		e.Cache = q.engine.ExplainCache(ctx, q)
	}
	return e, e.add(ctx, pushed.Root)
}

func (e *Explanation) add(ctx context.Context, root plan.Node) (err error) {
	plan.Walk(root, nil, func(n plan.Node) {
		fetch, ok := n.(*plan.Fetch)
		if !ok {
			e.Coordinator = append(e.Coordinator, plan.Describe(n))
			return
		}
		var reading plan.Reading
		if err == nil {
			reading, err = fetch.Reader.Explain(ctx)
			e.Reads = append(e.Reads, reading)
		}
		if err == nil && reading.Then != nil {
			err = e.add(ctx, reading.Then)
		}
	})
	return err
}
