package pushdown

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/translate/plan"
)

// guard matches documents for which the search would be wrong. If any exists, the
// plan is made again without the named shape.
type guard struct {
	shape string
	query dsl.Object
	// maskable, in place of a query, is a keyword that must not be masked for the caller.
	maskable string
}

// allGuards returns the search's guards and extra ones, each once.
func (s *search) allGuards(extra []guard) []guard {
	var distinct []guard
	for _, g := range slices.Concat(s.guards, extra) {
		if !slices.ContainsFunc(distinct, func(other guard) bool { return reflect.DeepEqual(g, other) }) {
			distinct = append(distinct, g)
		}
	}
	return distinct
}

// guardRequest looks for one offending document among those that the search could read.
func (s *search) guardRequest(g guard) dsl.Object {
	return dsl.Object{"size": 0, "terminate_after": 1, "query": dsl.All(append(slices.Clip(s.settled), g.query)...)}
}

// guardRequests returns the bodies that guarded sends, for explain.
func (s *search) guardRequests(extra []guard) []any {
	var bodies []any
	for _, g := range s.allGuards(extra) {
		if g.maskable == "" {
			bodies = append(bodies, s.guardRequest(g))
		}
	}
	return bodies
}

// guarded calls open, which should send its first request, while the guards of s
// and the extra ones run beside it. If one trips, or the cluster refuses a kind
// of query, the rows come from a new plan for those columns of logical instead.
//
// A guard is a request of its own because inside the search it would need a
// global aggregation, which visits every document and prevents an early stop.
func (p *planner) guarded(ctx context.Context, run plan.Runner, s *search, extra []guard,
	logical plan.Node, columns []*plan.Column, open func(context.Context) (plan.Rows, error),
) (plan.Rows, error) {
	attempt, cancel := context.WithCancel(ctx)
	guards := s.allGuards(extra)
	tripped, failures := make([]string, len(guards)), make([]error, len(guards))
	var checks sync.WaitGroup
	for i, g := range guards {
		checks.Go(func() {
			defer diag.Recover(&failures[i])
			var trips bool
			if trips, failures[i] = s.trips(ctx, g); trips {
				tripped[i] = g.shape
				cancel()
			}
		})
	}
	rows, err := open(attempt)
	checks.Wait()
	without := slices.DeleteFunc(tripped, func(shape string) bool { return shape == "" })
	if p.allows(expensiveQueries) && isTooExpensive(err) {
		without = append(without, expensiveQueries)
	}
	failure := errors.Join(failures...)
	if err == nil && failure == nil && len(without) == 0 {
		return plan.OnClose(rows, cancel), nil
	}
	if err == nil {
		rows.Close()
		err = failure
	}
	if cancel(); len(without) == 0 {
		return nil, err
	}
	fallback, err := p.replan(ctx, logical, columns, without...)
	if err != nil {
		return nil, err
	}
	return run(ctx, fallback)
}

// trips also holds for a guard that the cluster will not run, such as a script.
func (s *search) trips(ctx context.Context, g guard) (tripped bool, err error) {
	if g.maskable != "" {
		tripped, err = s.isMasked(ctx, g.maskable)
	} else {
		tripped, err = s.finds(ctx, s.guardRequest(g))
	}
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		return true, nil
	}
	return tripped, err
}

func (s *search) finds(ctx context.Context, body dsl.Object) (bool, error) {
	reply, err := s.cluster.Search(ctx, cluster.Search{Indices: s.table.Pattern, Body: body})
	return gjson.Get(reply, "hits.total.value").Int() > 0, err
}

func isTooExpensive(err error) bool {
	refusal, ok := errors.AsType[*cluster.Error](err)
	signs := []string{"allow_expensive_queries", "too_complex_to_determinize", "too_many_clauses", "too_many_nested_clauses", "max_docvalue_fields_search"}
	return ok && slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(refusal.Body, sign) })
}
