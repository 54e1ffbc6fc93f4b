package engine

import (
	"context"
	"regexp"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// A tail reads each document once, but a bound on the clock keeps moving. So a lower bound stays where it
// was at the start, which no slow writer can miss, and a row beyond an upper bound waits for the clock.
//
// Binding folds the clock into constants, whatever its spelling. They are found by binding the query at other times.

// horizon is how far ahead of an upper bound a row may be and still wait for it.
const horizon = 2 * 366 * 24 * time.Hour

// movingLimit is a constant that advances with the clock, as it was at the start and will be at the horizon.
type movingLimit struct{ first, last *plan.Literal }

// upperBound is a comparison that a row must come to pass.
type upperBound struct {
	// subject is what is compared, and limit where the clock stands now.
	subject   *plan.Column
	limit     *plan.Literal
	inclusive bool
}

// clockless rewrites the filters of one plan.
type clockless struct {
	moving map[*plan.Literal]movingLimit
	bounds []upperBound
	// subjects are those of the bounds in the filter at hand.
	subjects []plan.Assignment
	err      error
}

// withoutClock returns a plan that keeps every row that a tail will show, now or later. After
// the query's own columns it has the subject of each upper bound.
func (t *Tail) withoutClock(ctx context.Context, q *Query) (plan.Node, []upperBound, error) {
	if err := checkNoClockInText(q.Plan.Root); err != nil {
		return nil, nil, err
	}
	if q.Plan.Volatility < function.PerQuery {
		return q.Plan.Root, nil, nil
	}
	var limits [2][]*plan.Literal
	for i, clock := range []time.Time{t.query.Env.Now, q.Env.Now.Add(horizon)} {
		request := q.Request
		request.clock = clock
		other, err := q.engine.Prepare(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		limits[i] = filterConstants(other.withConstantsFolded(other.Plan.Root, map[*plan.Column]plan.Expr{}))
	}
	folded := q.withConstantsFolded(q.Plan.Root, map[*plan.Column]plan.Expr{})
	c, now := &clockless{moving: map[*plan.Literal]movingLimit{}}, filterConstants(folded)
	if len(limits[0]) != len(now) || len(limits[1]) != len(now) {
		return nil, nil, catalog.ErrOutdated // a mapping changed in between
	}
	for i, limit := range now {
		if advances(limit.Value, limits[1][i].Value) {
			c.moving[limit] = movingLimit{limits[0][i], limits[1][i]}
		}
	}
	root := &plan.Project{Input: c.rewrite(folded), Keep: slices.Clip(q.Plan.Root.Columns())}
	for _, bound := range c.bounds {
		root.Keep = append(root.Keep, bound.subject)
	}
	return root, c.bounds, c.err
}

// nowAsBound finds a range that ends at now in a query string, inside the JSON of its query.
var nowAsBound = regexp.MustCompile(`"query_string".*([\[{<>=]|u003[ce]|TO)\s*(\\")?now\b`)

// checkNoClockInText refuses the bounds that only the cluster reads. It would judge each row once, by the clock of that moment.
func checkNoClockInText(root plan.Node) (err error) {
	plan.Walk(root, nil, func(n plan.Node) {
		scan, ok := n.(*plan.Scan)
		if ok && slices.ContainsFunc(scan.Fields, func(f plan.ScanField) bool { return nowAsBound.MatchString(f.Argument) }) {
			err = diag.New(diag.NotFollowable, "now in a query string cannot be followed").
				Hint("write the bound with earliest= or latest=, or in a where")
		}
	})
	return err
}

// advances tells a time, or seconds since the epoch, from a part of one such as the hour.
func advances(now, later value.Value) bool {
	switch {
	case now.Kind() != later.Kind():
		return false
	case now.Kind() == value.Timestamp || now.Kind() == value.Date:
		return later.Time().After(now.Time())
	}
	return now.Kind().IsNumeric() && later.Double()-now.Double() > horizon.Seconds()/2
}

// withConstantsFolded returns a plan whose filters have, as constants, what eval has named and what is computed from that.
func (q *Query) withConstantsFolded(n plan.Node, named map[*plan.Column]plan.Expr) plan.Node {
	n = plan.MapInputs(n, func(input plan.Node) plan.Node { return q.withConstantsFolded(input, named) })
	switch n := n.(type) {
	case *plan.Extend:
		for _, a := range n.Computed {
			if constant, ok := q.fold(plan.Substitute(a.Value, named)).(*plan.Literal); ok {
				named[a.Column] = constant
			}
		}
	case *plan.Filter:
		return &plan.Filter{Input: n.Input, Condition: q.fold(plan.Substitute(n.Condition, named))}
	}
	return n
}

func (q *Query) fold(e plan.Expr) plan.Expr {
	switch e.(type) {
	case *plan.Call, *plan.Convert:
		e = plan.MapOperands(e, q.fold)
	default:
		return e
	}
	isVariable := func(operand plan.Expr) bool { _, ok := operand.(*plan.Literal); return !ok }
	if slices.ContainsFunc(plan.Operands(e), isVariable) || plan.IsRandom(e) {
		return e
	}
	v, err := q.execution.Evaluate(e)
	if err != nil {
		return e // it fails if a row reaches it
	}
	return &plan.Literal{Value: v, Of: e.Type()}
}

func filterConstants(root plan.Node) (constants []*plan.Literal) {
	plan.Walk(root, nil, func(n plan.Node) {
		if filter, ok := n.(*plan.Filter); ok {
			plan.Visit(filter.Condition, func(e plan.Expr) {
				if literal, ok := e.(*plan.Literal); ok {
					constants = append(constants, literal)
				}
			})
		}
	})
	return constants
}

func (c *clockless) rewrite(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project: // the subjects must reach the top
		return c.rewrite(n.Input)
	case *plan.Filter:
		input := c.rewrite(n.Input)
		c.subjects = nil
		filter := &plan.Filter{Input: input, Condition: c.condition(n.Condition, false, true)}
		if len(c.subjects) == 0 {
			return filter
		}
		return &plan.Extend{Input: filter, Computed: c.subjects}
	}
	return plan.MapInputs(n, c.rewrite)
}

// condition rewrites e, which stands under a not if isNegated, and which every row must meet if isRequired.
func (c *clockless) condition(e plan.Expr, isNegated, isRequired bool) plan.Expr {
	call, ok := e.(*plan.Call)
	if !ok {
		return e
	}
	name, args := call.Fn.Name, slices.Clone(call.Args)
	switch name {
	case "not":
		args[0] = c.condition(args[0], !isNegated, isRequired)
	case "and", "or":
		for i, arg := range args {
			args[i] = c.condition(arg, isNegated, isRequired && (name == "or") == isNegated)
		}
	case "<", "<=", ">", ">=":
		inclusive := (len(name) == 2) != isNegated
		rightIsUpper := (name[0] == '<') != isNegated
		args[0] = c.limit(call.Args[1], call.Args[0], !rightIsUpper, inclusive, isRequired)
		args[1] = c.limit(call.Args[0], call.Args[1], rightIsUpper, inclusive, isRequired)
	case function.WithinName:
		if !isNegated {
			inclusive, _ := args[4].(*plan.Literal)
			args[1] = c.limit(args[0], args[1], false, true, isRequired)
			args[2] = c.limit(args[0], args[2], true, inclusive != nil && inclusive.Value.IsTrue(), isRequired)
		}
	case "=":
		if c.moves(args[0]) {
			slices.Reverse(args)
		}
		if !isNegated && c.moves(args[1]) {
			return c.condition(plan.Predicate("and", plan.Predicate(">=", args...), plan.Predicate("<=", args...)), false, isRequired)
		}
	}
	return &plan.Call{Fn: call.Fn, Args: args, Of: call.Of}
}

func (c *clockless) moves(e plan.Expr) bool {
	literal, _ := e.(*plan.Literal)
	_, moves := c.moving[literal]
	return moves
}

// limit returns what a subject is compared with in place of limit.
func (c *clockless) limit(subject, limit plan.Expr, isUpper, inclusive, isRequired bool) plan.Expr {
	if !c.moves(limit) {
		return limit
	}
	literal := limit.(*plan.Literal)
	if !isUpper {
		return c.moving[literal].first
	}
	if !isRequired {
		c.err = diag.New(diag.NotFollowable, "an upper bound on the clock cannot be followed under an or").
			Hint("leave the bound out, or give it a where of its own")
	}
	computed := plan.Assign("subject", subject)
	c.subjects = append(c.subjects, computed)
	c.bounds = append(c.bounds, upperBound{subject: computed.Column, limit: literal, inclusive: inclusive})
	return c.moving[literal].last
}
