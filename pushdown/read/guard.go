package read

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// allGuards returns the search's guards and extra ones, each once.
func (s source) allGuards(extra []pushdown.Guard) []pushdown.Guard {
	var distinct []pushdown.Guard
	for _, g := range slices.Concat(s.Guards, extra) {
		if !slices.ContainsFunc(distinct, func(other pushdown.Guard) bool { return reflect.DeepEqual(g, other) }) {
			distinct = append(distinct, g)
		}
	}
	return distinct
}

// guardRequest looks for one offending document among those that the search could read.
func (s source) guardRequest(g pushdown.Guard) dsl.Object {
	if g.Gap != nil {
		g.Query = g.Gap.Missing()
	}
	return dsl.Object{"size": 0, "terminate_after": 1, "query": dsl.All(append(slices.Clip(s.Settled), g.Query)...)}
}

// guardRequests returns the bodies that guarded sends, for explain.
func (s source) guardRequests(extra []pushdown.Guard) []any {
	var bodies []any
	for _, g := range s.allGuards(extra) {
		if g.Maskable == "" {
			bodies = append(bodies, s.guardRequest(g))
		}
	}
	return bodies
}

// guarded calls open, which should send its first request, while the guards of s
// and the extra ones run beside it. Each that trips makes its feature unusable.
//
// A guard is a request of its own because inside the search it would need a
// global aggregation, which visits every document and prevents an early stop.
func (s source) guarded(ctx context.Context, extra []pushdown.Guard, open func(context.Context) (plan.Rows, error)) (plan.Rows, error) {
	attempt, cancel := context.WithCancel(ctx)
	guards := s.allGuards(extra)
	tripped, failures := make([]pushdown.Feature, len(guards)), make([]error, len(guards))
	var checks sync.WaitGroup
	for i, g := range guards {
		checks.Go(func() {
			defer diag.Recover(&failures[i])
			var trips bool
			if trips, failures[i] = s.trips(ctx, g); trips {
				tripped[i] = g.Feature
				cancel()
			}
		})
	}
	rows, err := open(attempt)
	checks.Wait()
	failure := errors.Join(failures...)
	if tripped = slices.DeleteFunc(tripped, func(f pushdown.Feature) bool { return f == "" }); len(tripped) > 0 {
		failure = unusable("a guard found documents for which the request would be wrong", tripped...)
	}
	if err == nil && failure == nil {
		return plan.OnClose(rows, cancel), nil
	}
	if err == nil {
		rows.Close()
	}
	cancel()
	return nil, cmp.Or(failure, err)
}

// trips also holds for a guard that the cluster will not run, such as a script.
func (s source) trips(ctx context.Context, g pushdown.Guard) (tripped bool, err error) {
	if g.Maskable != "" {
		tripped, err = s.isMasked(ctx, g.Maskable)
	} else if g.Gap != nil {
		tripped, err = s.hasGap(ctx, g.Gap)
	} else {
		tripped, err = s.finds(ctx, s.guardRequest(g))
	}
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		return true, nil
	}
	return tripped, err
}

func (s source) finds(ctx context.Context, body dsl.Object) (bool, error) {
	reply, err := s.cluster.Search(ctx, cluster.Search{Indices: s.Table.Pattern, Body: body})
	return gjson.Get(reply, "hits.total.value").Int() > 0, err
}
