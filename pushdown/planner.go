// Package pushdown moves as much of a plan as it can into cluster requests, and
// reads their replies as rows. It changes speed and never answers.
//
// Each Scan becomes a search. Working upwards, named rules fold the node above a
// search into it, or replace both with a Fetch. A translation is exact, a proven
// superset, or not made. Where a shape is exact only for some data, its request
// carries a guard, and its reader falls back to a plan without that shape.
//
// Start reading at planner.go, then search.go.
package pushdown

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"pplproxy/internal/cluster"
	"pplproxy/internal/function"
	"pplproxy/translate/plan"
)

// Options tune planning.
type Options struct {
	Clusters cluster.Set
	Env      *function.Env
	// Off leaves to the coordinator all that it can run.
	Off bool
	// Without names rules, strategies and shapes that must not be used.
	Without map[string]bool
	// Force names a strategy to use wherever it applies, whatever it costs.
	Force string
	// PageSize is the most hits or buckets in one reply.
	PageSize int
}

// Plan is a plan ready for the coordinator.
type Plan struct {
	Root plan.Node
	// Fired lists the rules that applied, in order.
	Fired []string
	// Declined says why steps that read from a search were not pushed into it.
	Declined []Declined
}

// Declined is one step that stays in the coordinator.
type Declined struct {
	Step string `json:"step"`
	Why  string `json:"why"`
}

type planner struct {
	Options
	ctx      context.Context // of the query, for estimates
	fired    []string
	declined []Declined
	err      error
	// standardAnalysis remembers what hasStandardAnalysis found.
	standardAnalysis map[string]bool
}

// rule rewrites a node whose inputs are rewritten already. It returns nil where
// it does not apply, after calling decline if a user would want to know why.
type rule struct {
	name     string
	priority int // lower goes first
	// always is set for what only the cluster can do, and for bookkeeping.
	always bool
	apply  func(*planner, plan.Node) plan.Node
}

var rules = map[reflect.Type][]rule{}

func register[N plan.Node](r rule, apply func(*planner, N) plan.Node) {
	r.apply = func(p *planner, n plan.Node) plan.Node { return apply(p, n.(N)) }
	key := reflect.TypeFor[N]()
	rules[key] = append(rules[key], r)
	slices.SortStableFunc(rules[key], func(a, b rule) int { return cmp.Compare(a.priority, b.priority) })
}

// Push plans the reading of every Scan in root.
func Push(ctx context.Context, root plan.Node, options Options) (*Plan, error) {
	p := &planner{Options: options, ctx: ctx}
	root = p.plan(root)
	if p.err != nil {
		return nil, p.err
	}
	return &Plan{Root: root, Fired: p.fired, Declined: p.declined}, nil
}

func (p *planner) plan(root plan.Node) plan.Node {
	root = p.limitSides(root)
	if staged, ok := p.planCombined(root); ok {
		return staged
	}
	return p.planWhole(root)
}

func (p *planner) planWhole(root plan.Node) plan.Node {
	return p.lower(markColumnar(p.relaxOrder(plan.Prune(p.rewrite(root)), true)))
}

// replan plans the given columns of a logical plan afresh, without some shapes.
// Readers use it to fall back.
func (p *planner) replan(ctx context.Context, logical plan.Node, columns []*plan.Column, without ...string) (plan.Node, error) {
	options := p.Options
	options.Without = map[string]bool{}
	maps.Copy(options.Without, p.Without)
	for _, name := range without {
		options.Without[name] = true
	}
	pushed, err := Push(ctx, plan.Prune(&plan.Project{Input: logical, Keep: columns}), options)
	if err != nil {
		return nil, err
	}
	return pushed.Root, nil
}

func (p *planner) rewrite(n plan.Node) plan.Node {
	n = plan.MapInputs(plan.MapSubqueries(n, p.plan), p.rewrite)
	return p.applyRules(n)
}

// applyRules applies the first rule that takes n. A rule that builds new nodes
// may call it on them.
func (p *planner) applyRules(n plan.Node) plan.Node {
	for _, r := range rules[reflect.TypeOf(n)] {
		if !r.always && !p.allows(r.name) {
			continue
		}
		if rewritten := r.apply(p, n); rewritten != nil {
			if r.name != "" {
				p.fired = append(p.fired, r.name)
			}
			return rewritten
		}
	}
	return n
}

// allows reports whether a rule, strategy or shape may be used.
func (p *planner) allows(name string) bool { return !p.Off && !p.Without[name] }

// decline records why a step stays in the coordinator, and returns nil.
func (p *planner) decline(step any, format string, args ...any) plan.Node {
	p.declined = append(p.declined, Declined{Step: plan.Describe(step), Why: fmt.Sprintf(format, args...)})
	return nil
}

func (p *planner) fail(err error) plan.Node {
	if p.err == nil {
		p.err = err
	}
	return nil
}

// unfinished is a leaf that rules can still add to.
type unfinished interface {
	plan.Node
	// finish returns a plan with at least the same columns that the coordinator can run.
	finish(p *planner) plan.Node
}

func (p *planner) lower(n plan.Node) plan.Node {
	if leaf, ok := n.(unfinished); ok {
		return leaf.finish(p)
	}
	return plan.MapInputs(n, p.lower)
}
