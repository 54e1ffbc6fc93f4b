// Package pushdown moves as much of a plan as it can into cluster requests. It changes
// speed and never answers, and it sends nothing: package read does.
//
// Each Scan becomes a Search. Working upwards, named rules fold the node above a
// search into it, or replace both with another physical node. A translation is exact,
// a proven superset, or not made. Where a request is exact only for some data, the
// node carries a Guard, a second request that looks for other data.
//
// Start reading at planner.go, then search.go.
package pushdown

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// Options tune planning.
type Options struct {
	Env   *function.Env
	Facts Facts
	// Reader returns what gives a Fetch its rows. It may plan further with p.
	Reader func(p *Planner, read Read) plan.Reader
	// Without names the features that must not be used.
	Without Features
	// Force names a strategy to use wherever it applies, whatever it costs.
	Force Feature
	// PageSize is the most hits or buckets in one reply.
	PageSize int
	// SourceBudget is the most documents whose _source a guard may look at: 0 for any number, -1 for no guard.
	SourceBudget int64

	// counts has what count was told, for this plan and those that its readers make.
	counts *sync.Map
}

// Facts are all that planning knows of a cluster beyond its mappings.
type Facts interface {
	// KnowsUser reports whether rules of access may apply to the caller.
	KnowsUser(ctx context.Context, table *schema.Table) bool
	// Measure returns the reply to a search that estimates a size.
	Measure(ctx context.Context, table *schema.Table, body dsl.Object) (gjson.Result, error)
}

// Read is one Fetch as data.
type Read struct {
	// Physical says what to ask the cluster.
	Physical fmt.Stringer
	// Logical is the plan that it stands for, to fall back on.
	Logical plan.Node
	Columns []*plan.Column
}

// Plan is a plan ready for the coordinator.
type Plan struct {
	Root plan.Node
	// Fired lists the rules that applied, in order.
	Fired []Feature
	// Declined says why steps that read from a search were not pushed into it.
	Declined []Declined
	// HasCostlyScripts is set if a search or an aggregation runs a script that costs about as much as reading the rows.
	HasCostlyScripts bool
}

// Declined is one step that stays in the coordinator.
type Declined struct {
	Step string `json:"step"`
	Why  string `json:"why"`
}

// Planner plans one root. Readers keep it, to plan what they find out they need.
type Planner struct {
	Options
	ctx      context.Context // of the query, for estimates
	fired    []Feature
	declined []Declined
	costly   bool
	err      error
}

// rule rewrites a node whose inputs are rewritten already. It returns nil where
// it does not apply, after calling decline if a user would want to know why.
type rule struct {
	name     Feature
	priority int // lower goes first
	// always is set for what only the cluster can do, and for bookkeeping.
	always bool
	apply  func(*Planner, plan.Node) plan.Node
}

var rules = map[reflect.Type][]rule{}

func register[N plan.Node](r rule, apply func(*Planner, N) plan.Node) {
	r.apply = func(p *Planner, n plan.Node) plan.Node { return apply(p, n.(N)) }
	key := reflect.TypeFor[N]()
	rules[key] = append(rules[key], r)
	slices.SortStableFunc(rules[key], func(a, b rule) int { return cmp.Compare(a.priority, b.priority) })
}

// Rules lists the rules that explain can show as pushed.
func Rules() []Feature {
	names := []Feature{limitIntoSides, SmallSideFirst}
	for _, forNode := range rules {
		for _, r := range forNode {
			if r.name != "" {
				names = append(names, r.name)
			}
		}
	}
	return names
}

// Push plans the reading of every Scan in root.
func Push(ctx context.Context, root plan.Node, options Options) (*Plan, error) {
	if options.counts == nil {
		options.counts = &sync.Map{}
	}
	p := &Planner{Options: options, ctx: ctx}
	root = p.plan(root)
	if p.err != nil {
		return nil, p.err
	}
	return &Plan{Root: root, Fired: p.fired, Declined: p.declined, HasCostlyScripts: p.costly}, nil
}

func (p *Planner) plan(root plan.Node) plan.Node {
	root = p.limitSides(root)
	if combined, ok := p.planCombined(root); ok {
		return combined
	}
	return p.planWhole(root)
}

func (p *Planner) planWhole(root plan.Node) plan.Node {
	return p.Lower(markColumnar(p.relaxOrder(plan.Prune(p.rewrite(root)), true)))
}

// With returns a planner like p that does without other features.
func (p *Planner) With(off Features) *Planner {
	next := &Planner{Options: p.Options, ctx: p.ctx}
	next.Without = off
	return next
}

// Replan plans the given columns of a logical plan afresh, without some features.
func (p *Planner) Replan(ctx context.Context, logical plan.Node, columns []*plan.Column, without ...Feature) (plan.Node, error) {
	options := p.Options
	options.Without = p.Without.With(without...)
	pushed, err := Push(ctx, plan.Prune(&plan.Project{Input: logical, Keep: columns}), options)
	if err != nil {
		return nil, err
	}
	return pushed.Root, nil
}

func (p *Planner) rewrite(n plan.Node) plan.Node {
	n = plan.MapInputs(plan.MapSubqueries(n, p.plan), p.rewrite)
	return p.applyRules(n)
}

// applyRules applies the first rule that takes n. A rule that builds new nodes
// may call it on them.
func (p *Planner) applyRules(n plan.Node) plan.Node {
	if p.stopped() {
		return n
	}
	for _, r := range rules[reflect.TypeOf(n)] {
		if !r.always && !p.Allows(r.name) {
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

// Allows reports whether a feature may be used.
func (p *Planner) Allows(f Feature) bool { return p.Without.Allows(f) }

// fetch returns the leaf that reads some columns of a physical node.
func (p *Planner) fetch(physical fmt.Stringer, logical plan.Node, columns []*plan.Column) *plan.Fetch {
	return &plan.Fetch{Output: columns, Reader: p.Reader(p, Read{Physical: physical, Logical: logical, Columns: columns})}
}

// decline records why a step stays in the coordinator, and returns nil.
func (p *Planner) decline(step any, format string, args ...any) plan.Node {
	p.declined = append(p.declined, Declined{Step: plan.Describe(step), Why: fmt.Sprintf(format, args...)})
	return nil
}

func (p *Planner) fail(err error) plan.Node {
	p.err = cmp.Or(p.err, err)
	return nil
}

// stopped reports whether the query was cancelled, which fails planning. Loops over a query's parts ask it.
func (p *Planner) stopped() bool {
	if p.ctx == nil || p.ctx.Err() == nil { // a planner for one step alone has no context
		return false
	}
	p.fail(context.Cause(p.ctx))
	return true
}

// unfinished is a leaf that rules can still add to.
type unfinished interface {
	plan.Node
	// finish returns a plan with at least the same columns that the coordinator can run.
	finish(p *Planner) plan.Node
}

// Lower turns the leaves that rules could still add to into fetches.
func (p *Planner) Lower(n plan.Node) plan.Node {
	if leaf, ok := n.(unfinished); ok {
		return leaf.finish(p)
	}
	for _, input := range plan.Inputs(n) {
		if s, ok := input.(*Search); ok && !s.Limited() && len(p.declined) == 0 && p.Allows(AllPushdown) {
			p.decline(n, "no request does this step, so all rows that reach it are read")
		}
	}
	return plan.MapInputs(n, p.Lower)
}
