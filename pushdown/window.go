package pushdown

import (
	"maps"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

const (
	windowRule = "windowIntoAggregation"
	followRule = "stepIntoWindowRead"
)

func init() {
	register(rule{name: windowRule}, windowIntoAggregation)
	register(rule{name: followRule}, followWindow[*plan.Filter])
	register(rule{name: followRule}, followWindow[*plan.Extend])
	register(rule{name: followRule}, followWindow[*plan.Sort])
	register(rule{name: followRule}, followWindow[*plan.Limit])
	register(rule{name: followRule}, followWindow[*plan.Aggregate])
}

// windowed is a window over a search, and the steps after it. It is immutable.
type windowed struct {
	search *search
	window *plan.Window
	steps  []plan.Node
	output []*plan.Column
}

// windowIntoAggregation reads the groups with an aggregation and then streams the
// rows, so that none has to be kept. It is safe because both reads see one snapshot.
func windowIntoAggregation(p *planner, n *plan.Window) plan.Node {
	s, ok := n.Input.(*search)
	if !ok {
		return nil
	}
	if slices.ContainsFunc(plan.Operands(n), plan.IsRandom) {
		return p.decline(n, "it reads a random value")
	}
	trial, pushed := *p, false
	plan.Walk(trial.applyRules(n.Over(s, s).Groups), nil, func(step plan.Node) {
		_, isAggregation := step.(*aggregation)
		pushed = pushed || isAggregation
	})
	if !pushed {
		return p.decline(n, "the cluster cannot compute its groups")
	}
	return &windowed{search: s, window: n, output: n.Columns()}
}

// followWindow only defers a step, so that it is planned along with the second read.
func followWindow[N plan.Node](_ *planner, n N) plan.Node {
	w, ok := plan.Inputs(n)[0].(*windowed)
	if !ok {
		return nil
	}
	return &windowed{search: w.search, window: w.window, steps: append(slices.Clip(w.steps), n), output: n.Columns()}
}

// Columns implements plan.Node.
func (w *windowed) Columns() []*plan.Column { return w.output }

// Narrow implements plan.Narrower.
func (w *windowed) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed := *w
	narrowed.output = needed.Among(w.output)
	return &narrowed
}

func (w *windowed) finish(p *planner) plan.Node {
	return &plan.Fetch{Output: w.output, Reader: &windowReader{planner: p, windowed: w}}
}

func (w *windowed) String() string { return plan.Describe(w.window) + " in " + w.search.String() }

// stacked puts steps on a plan.
func stacked(n plan.Node, steps []plan.Node) plan.Node {
	for _, step := range steps {
		n = withInput(step, n)
	}
	return n
}

// annotated is the whole plan, with the steps that neither read the measures nor
// regroup the rows done before the measures are added.
func (w *windowed) annotated() plan.Node {
	late := plan.SetOf(w.window.Columns()[len(w.window.Input.Columns()):])
	var before, after []plan.Node
	onlyExtends := true // after, so far
	for _, step := range w.steps {
		reads := plan.ColumnSet{}
		reads.AddReads(plan.Operands(step)...)
		_, regroups := step.(*plan.Aggregate)
		if onlyExtends && !regroups && len(late.Among(slices.Collect(maps.Keys(reads)))) == 0 {
			before = append(before, step)
			continue
		}
		extend, ok := step.(*plan.Extend)
		if after, onlyExtends = append(after, step), onlyExtends && ok; ok {
			for _, computed := range extend.Computed {
				late[computed.Column] = true
			}
		}
	}
	return stacked(w.window.Over(w.search.logical, stacked(w.search.logical, before)), after)
}

// withConstants puts steps on the rows of one group, whose measures are known.
func (w *windowed) withConstants(env *function.Env, rows plan.Node, steps []plan.Node, results value.Row) plan.Node {
	known, constants := &plan.Extend{Input: rows}, map[*plan.Column]plan.Expr{}
	for i, m := range w.window.Measures {
		constants[m.Column] = &plan.Literal{Value: results[i], Of: m.Column.Of}
		known.Computed = append(known.Computed, plan.Assignment{Column: m.Column, Value: constants[m.Column]})
	}
	steps = slices.Clone(steps)
	for i, step := range steps {
		steps[i] = plan.MapOperands(step, func(e plan.Expr) plan.Expr { return foldCalls(env, plan.Substitute(e, constants)) })
	}
	return stacked(known, steps)
}

// foldCalls computes the calls whose arguments are constant. One that fails is left
// to fail when a row reaches it.
func foldCalls(env *function.Env, e plan.Expr) plan.Expr {
	e = plan.MapOperands(e, func(operand plan.Expr) plan.Expr { return foldCalls(env, operand) })
	call, ok := e.(*plan.Call)
	if !ok || call.Fn.Volatility == function.PerRow {
		return e
	}
	site := plan.SiteOf(call.Args, call.Of)
	if slices.Contains(site.Constants, nil) {
		return e
	}
	args := make([]value.Value, len(call.Args))
	for i, constant := range site.Constants {
		args[i] = *constant
	}
	if eval, err := call.Fn.Compile(env, site); err == nil {
		if result, err := eval(env, args); err == nil {
			return &plan.Literal{Value: result, Of: call.Of}
		}
	}
	return e
}
