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
	"pplproxy/pushdown/read/gaps"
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

// guardRequest looks for one offending document among those that the search could read. For a gap, it shows the candidates.
func (s source) guardRequest(g pushdown.Guard) dsl.Object {
	if g.Gap != nil {
		g.Query = g.Gap.Candidates()
	}
	return dsl.Object{"size": 0, "terminate_after": 1, "query": dsl.All(append(slices.Clip(s.Unguarded), g.Query)...)}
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
	groups := inOneCheck(s.allGuards(extra))
	tripped, failures := make([][]pushdown.Feature, len(groups)), make([]error, len(groups))
	var checks sync.WaitGroup
	for i, guards := range groups {
		checks.Go(func() {
			defer diag.Recover(&failures[i])
			if tripped[i], failures[i] = s.tripped(ctx, guards); len(tripped[i]) > 0 {
				cancel()
			}
		})
	}
	rows, err := open(attempt)
	checks.Wait()
	failure := errors.Join(failures...)
	if features := slices.Concat(tripped...); len(features) > 0 {
		failure = unusable("a guard found documents for which the request would be wrong", features...)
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

// inOneCheck groups guards: all gaps are looked for together, and each other guard alone.
func inOneCheck(guards []pushdown.Guard) [][]pushdown.Guard {
	withGap, others := plan.Partition(guards, func(g pushdown.Guard) bool { return g.Gap != nil })
	groups := slices.Collect(slices.Chunk(others, 1))
	if len(withGap) > 0 {
		groups = append(groups, withGap)
	}
	return groups
}

// tripped also lists the guards that the cluster will not run, such as a script.
func (s source) tripped(ctx context.Context, guards []pushdown.Guard) (features []pushdown.Feature, err error) {
	var all bool
	var found []*pushdown.Gap
	switch g := guards[0]; {
	case g.Gap != nil:
		search := gaps.Search{Catalog: s.catalog, Table: s.Table, Budget: s.budget}
		for _, filter := range s.Unguarded { // a check sends several requests, and each would run the scripts
			search.Filters = append(search.Filters, dsl.ForPages(dsl.WithoutScripts(filter)))
		}
		search.IsMasked = s.isMasked
		for _, g := range guards {
			search.Gaps = append(search.Gaps, g.Gap)
		}
		found, err = s.shared.gaps.Find(ctx, search)
	case g.Maskable != "":
		all, err = s.isMasked(ctx, g.Maskable)
	default:
		if all, err = s.finds(ctx, s.guardRequest(g)); all && g.Confirm != nil {
			all, err = s.finds(ctx, s.guardRequest(pushdown.Guard{Query: g.Confirm}))
		}
	}
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		all = true
		err = nil
	}
	for _, g := range guards {
		if all || slices.Contains(found, g.Gap) {
			features = append(features, g.Feature)
		}
	}
	return features, err
}

func (s source) finds(ctx context.Context, body dsl.Object) (bool, error) {
	reply, err := s.cluster.Search(ctx, cluster.Search{Of: s.Table, Body: body, PrefersPrimaries: true})
	return gjson.Get(reply, "hits.total.value").Int() > 0, err
}
