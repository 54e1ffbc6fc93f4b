package pushdown

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

var LabelsRule = NewFeature("labelsAfterAggregation", Rule)

func init() { register(rule{name: LabelsRule, priority: -1}, labelsAfterAggregation) }

// spanSplit rewrites keys that are functions of spans, such as the labels of bin,
// to read the keys of a finer aggregate that the cluster can compute.
type spanSplit struct {
	planner *Planner
	search  *Search
	fine    []plan.Assignment
	// spanned are the fields under the spans that were taken out of a function.
	spanned []plan.Expr
	// merges is set if two fine groups may get the same label.
	merges bool
}

// labelsAfterAggregation groups by spans in the cluster, and labels the groups in
// the coordinator. It is safe because all rows of a span get the same label.
func labelsAfterAggregation(p *Planner, n *plan.Aggregate) plan.Node {
	input, conditions := n.Input, []plan.Expr(nil)
	for filter, ok := input.(*plan.Filter); ok; filter, ok = input.(*plan.Filter) {
		input, conditions = filter.Input, append(conditions, plan.Conjuncts(filter.Condition)...)
	}
	s, ok := input.(*Search)
	if !ok || s.Limited() {
		return nil
	}
	split := &spanSplit{planner: p, search: s}
	labels := slices.Clone(n.Keys)
	for i := range labels {
		labels[i].Value = split.key(s.Inline(labels[i].Value))
	}
	if len(split.spanned) == 0 {
		return nil
	}
	logical := s.Logical
	if len(conditions) > 0 {
		logical = &plan.Filter{Input: logical, Condition: plan.And(conditions...)}
	}
	for i, condition := range conditions {
		if conditions[i], ok = split.condition(s.Inline(condition), n.Keys, labels); !ok {
			return nil
		}
	}
	if split.merges {
		return split.merged(plan.WithInput(n, logical).(*plan.Aggregate), labels, plan.And(conditions...))
	}
	fine := aggregateIntoSearch(p, &plan.Aggregate{Input: s, Keys: split.fine, Measures: n.Measures})
	if fine == nil {
		return nil
	}
	labelled := &plan.Extend{Input: &plan.Filter{Input: fine, Condition: plan.And(conditions...)}, Computed: labels}
	sorted := &plan.Sort{Input: labelled}
	for _, label := range labels {
		sorted.Keys = append(sorted.Keys, plan.SortKey{Value: label.Column})
	}
	return &plan.Project{Input: sorted, Keep: n.Columns()}
}

func (split *spanSplit) column(e plan.Expr) *plan.Column {
	column := plan.NewColumn(plan.Describe(e), e.Type())
	split.fine = append(split.fine, plan.Assignment{Column: column, Value: e})
	return column
}

// key returns an inlined key as a function of fine keys.
func (split *spanSplit) key(e plan.Expr) plan.Expr {
	if _, direct := split.planner.spanKey(split.search, e); direct {
		return split.column(e)
	}
	tried := *split
	label, fromSpans := tried.overSpans(e)
	if !fromSpans || len(tried.fine) == len(split.fine) {
		return split.column(e)
	}
	tried.merges = tried.merges || !keepsSpansApart(label)
	*split = tried
	return label
}

// overSpans replaces each span in e by a fine key. It reports whether e reads nothing else.
func (split *spanSplit) overSpans(e plan.Expr) (_ plan.Expr, ok bool) {
	if args, isSpan := plan.AsCall(e, function.SpanName); isSpan {
		if _, direct := split.planner.spanKey(split.search, e); direct {
			split.spanned = append(split.spanned, args[0])
			return split.column(e), true
		}
		if width, constant := args[1].(*plan.Literal); constant && width.Of == value.Interval {
			month := plan.Constant(value.OfInterval(1, value.Month))
			monthly := call(function.SpanName, e.Type(), append([]plan.Expr{args[0], month}, args[2:]...)...)
			_, direct := split.planner.spanKey(split.search, monthly)
			if months, _ := function.SpanLength(width.Value); months > 0 && direct {
				e = call(function.SpanName, e.Type(), append([]plan.Expr{monthly, width}, args[2:]...)...)
			}
		}
	}
	_, isColumn := e.(*plan.Column)
	ok = !isColumn && len(plan.Inputs(e)) == 0
	e = plan.MapOperands(e, func(operand plan.Expr) plan.Expr {
		replaced, fromSpans := split.overSpans(operand)
		ok = ok && fromSpans
		return replaced
	})
	return e, ok
}

func call(name string, result value.Type, args ...plan.Expr) plan.Expr {
	return &plan.Call{Fn: function.Named(name), Args: args, Of: result}
}

// keepsSpansApart reports whether a label is known to differ from span to span.
func keepsSpansApart(label plan.Expr) bool {
	switch label := label.(type) {
	case *plan.Call:
		if label.Fn.Name == "$bin_label" || label.Fn.Name == "$bin_month" {
			_, ofSpan := label.Args[0].(*plan.Column)
			return ofSpan
		}
	case *plan.Convert:
		_, ofSpan := label.Value.(*plan.Column)
		return ofSpan && label.Value.Type() == value.Date && label.To == value.Timestamp
	}
	return false
}

// condition moves isnotnull(key) from the rows to the groups.
func (split *spanSplit) condition(e plan.Expr, keys, labels []plan.Assignment) (plan.Expr, bool) {
	args, ok := plan.AsCall(e, "isnotnull")
	for i := 0; ok && i < len(keys); i++ {
		if sameExpr(split.search.Inline(keys[i].Value), args[0]) {
			return plan.Predicate("isnotnull", labels[i].Value), true
		}
	}
	return nil, false
}

// sameExpr prints both at once, so that a column has one number in both.
func sameExpr(a, b plan.Expr) bool {
	return plan.Fingerprint([]plan.Expr{a, b}) == plan.Fingerprint([]plan.Expr{a, a})
}
