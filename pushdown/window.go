package pushdown

import (
	"maps"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

var (
	WindowRule = NewFeature("windowIntoAggregation", Rule)
	followRule = NewFeature("stepIntoWindowRead", Rule)
)

func init() {
	register(rule{name: WindowRule}, windowIntoAggregation)
	register(rule{name: followRule}, followWindow[*plan.Filter])
	register(rule{name: followRule}, followWindow[*plan.Extend])
	register(rule{name: followRule}, followWindow[*plan.Sort])
	register(rule{name: followRule}, followWindow[*plan.Limit])
	register(rule{name: followRule}, followWindow[*plan.Aggregate])
}

// Windowed is a window over a search, and the steps after it. It is immutable.
type Windowed struct {
	plan.Opaque
	Search *Search
	Window *plan.Window
	Steps  []plan.Node
	Output []*plan.Column
}

// windowIntoAggregation reads the groups with an aggregation and then streams the
// rows, so that none has to be kept. It is safe because both reads see one snapshot.
func windowIntoAggregation(p *Planner, n *plan.Window) plan.Node {
	s, ok := n.Input.(*Search)
	if !ok {
		return nil
	}
	if slices.ContainsFunc(plan.Operands(n), plan.IsRandom) {
		return p.decline(n, "it reads a random value")
	}
	trial, pushed, costly := *p, false, false
	plan.Walk(trial.applyRules(n.Over(s, s).Groups), nil, func(step plan.Node) {
		groups, isAggregation := step.(*Aggregation)
		pushed = pushed || isAggregation
		costly = costly || (isAggregation && isCostly(groups.requestParts()))
	})
	if costly {
		return p.decline(n, "both reads would run the scripts")
	}
	if !pushed {
		return p.decline(n, "the cluster cannot compute its groups")
	}
	return &Windowed{Search: s, Window: n, Output: n.Columns()}
}

// followWindow only defers a step, so that it is planned along with the second read.
func followWindow[N plan.Node](_ *Planner, n N) plan.Node {
	w, ok := plan.Inputs(n)[0].(*Windowed)
	if !ok {
		return nil
	}
	return &Windowed{Search: w.Search, Window: w.Window, Steps: append(slices.Clip(w.Steps), n), Output: n.Columns()}
}

// Columns implements plan.Node.
func (w *Windowed) Columns() []*plan.Column { return w.Output }

// Narrow implements plan.Narrower.
func (w *Windowed) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed := *w
	narrowed.Output = needed.Among(w.Output)
	return &narrowed
}

func (w *Windowed) finish(p *Planner) plan.Node {
	return p.fetch(w, Stacked(w.Search.Under(w.Window), w.Steps), w.Output)
}

func (w *Windowed) String() string { return plan.Describe(w.Window) + " in " + w.Search.String() }

// Stacked puts steps on a plan.
func Stacked(n plan.Node, steps []plan.Node) plan.Node {
	for _, step := range steps {
		n = plan.WithInput(step, n)
	}
	return n
}

// Annotated is the whole plan, with the steps that neither read the measures nor
// regroup the rows done before the measures are added.
func (w *Windowed) Annotated() plan.Node {
	late := plan.SetOf(w.Window.Columns()[len(w.Window.Input.Columns()):])
	var before, after []plan.Node
	onlyExtends := true // after, so far
	for _, step := range w.Steps {
		reads := plan.ColumnSet{}
		reads.AddReads(plan.Operands(step)...)
		_, regroups := step.(*plan.Aggregate)
		if onlyExtends && !regroups && len(late.Among(slices.Collect(maps.Keys(reads)))) == 0 {
			before = append(before, step)
			continue
		}
		extend, ok := step.(*plan.Extend)
		after, onlyExtends = append(after, step), onlyExtends && ok
		if ok {
			for _, computed := range extend.Computed {
				late[computed.Column] = true
			}
		}
	}
	return Stacked(w.Window.Over(w.Search.Logical, Stacked(w.Search.Logical, before)), after)
}

// WithConstants puts steps on the rows of one group, whose measures are known.
func (w *Windowed) WithConstants(env *function.Env, rows plan.Node, steps []plan.Node, results value.Row) plan.Node {
	known, constants := &plan.Extend{Input: rows}, map[*plan.Column]plan.Expr{}
	for i, m := range w.Window.Measures {
		constants[m.Column] = &plan.Literal{Value: results[i], Of: m.Column.Of}
		known.Computed = append(known.Computed, plan.Assignment{Column: m.Column, Value: constants[m.Column]})
	}
	steps = slices.Clone(steps)
	for i, step := range steps {
		steps[i] = plan.MapOperands(step, func(e plan.Expr) plan.Expr { return foldCalls(env, plan.Substitute(e, constants)) })
	}
	return Stacked(known, steps)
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

// BinsWithinGroups returns how many steps there are up to an aggregate that keeps the
// window's groups apart and bins by their measures, or 0 if there is none.
func (w *Windowed) BinsWithinGroups() int {
	bins := false
	for i, step := range w.Steps {
		switch step := step.(type) {
		case *plan.Filter:
		case *plan.Extend:
			bins = bins || slices.ContainsFunc(step.Computed, func(computed plan.Assignment) bool {
				_, ok := plan.AsCall(computed.Value, "$bin_from")
				return ok
			})
		case *plan.Aggregate:
			isMerged := func(key plan.Expr) bool {
				return !slices.ContainsFunc(step.Keys, func(kept plan.Assignment) bool { return kept.Value == key })
			}
			if !bins || slices.ContainsFunc(w.Window.Keys, isMerged) {
				return 0
			}
			return i + 1
		default:
			return 0
		}
	}
	return 0
}
